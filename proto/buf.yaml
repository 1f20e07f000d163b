version: v2
lint:
  use: [STANDARD]
  # Select answers with the messages of Subscribe.
  except: [RPC_REQUEST_RESPONSE_UNIQUE, RPC_RESPONSE_STANDARD_NAME]
breaking:
  use: [FILE]
