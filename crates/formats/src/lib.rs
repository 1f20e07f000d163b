//! The files that proxies and nameservers read and write.
