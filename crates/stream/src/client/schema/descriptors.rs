//! The names in protobuf's descriptors. Decoding skips the rest, which would take several times the memory.

use prost::Message;

#[derive(Message)]
pub(super) struct FileDescriptorSet {
    #[prost(message, repeated, tag = "1")]
    pub file: Vec<FileDescriptorProto>,
}

#[derive(Message)]
pub(super) struct FileDescriptorProto {
    #[prost(message, repeated, tag = "4")]
    pub message_type: Vec<DescriptorProto>,
}

#[derive(Message)]
pub(super) struct DescriptorProto {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, repeated, tag = "2")]
    pub field: Vec<FieldDescriptorProto>,
    #[prost(message, repeated, tag = "3")]
    pub nested_type: Vec<DescriptorProto>,
}

#[derive(Message)]
pub(super) struct FieldDescriptorProto {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "6")]
    pub type_name: String,
}
