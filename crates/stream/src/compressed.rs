//! An object that no plan has read. Objects of one kind are much alike, so each is compressed against another.

use std::sync::Arc;

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use prost::Message;
use tailspan_proto::Object;

/// A shorter object is mostly its name and UID, so compressing it at each change would gain little.
const SHORT: usize = 256;

#[derive(Debug)]
pub(crate) struct Compressed {
    bytes: Box<[u8]>,
    /// `None` for a short object, whose bytes are as encoded.
    dictionary: Option<Arc<[u8]>>,
}

impl Compressed {
    /// `dictionary` is the encoding of an earlier object. One that is unlike it takes its place.
    pub(crate) fn new(object: &Object, dictionary: &mut Arc<[u8]>) -> Self {
        let encoded = object.encode_to_vec();
        if encoded.len() <= SHORT {
            return Self { bytes: encoded.into(), dictionary: None };
        }
        let mut bytes = compress_prepend_size_with_dict(&encoded, dictionary);
        if bytes.len() * 2 > encoded.len() {
            *dictionary = encoded.into();
            bytes = compress_prepend_size_with_dict(dictionary, dictionary);
        }
        Self { bytes: bytes.as_slice().into(), dictionary: Some(dictionary.clone()) }
    }

    pub(crate) fn unpack(&self) -> Object {
        // What we compressed and encoded ourselves is sound.
        let Some(dictionary) = &self.dictionary else {
            return Object::decode(&*self.bytes).unwrap_or_default();
        };
        let encoded = decompress_size_prepended_with_dict(&self.bytes, dictionary).unwrap_or_default();
        Object::decode(&*encoded).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use rand::distr::{Alphanumeric, SampleString};
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};
    use tailspan_proto::{ManagedService, Meta};

    use super::*;

    fn service(name: &str, body_json: String) -> Object {
        let meta = Some(Meta { name: name.into(), ..Meta::default() });
        ManagedService { meta, body_json, ..ManagedService::default() }.into()
    }

    #[test]
    fn objects_of_any_size_come_back_whole_after_the_dictionary_has_changed() {
        let (mut random, mut dictionary) = (StdRng::seed_from_u64(1), Arc::default());
        let text = Alphanumeric.sample_string(&mut random, 300_000);
        let mut objects = vec![Object::default()];
        // LZ4 looks back 64 KiB, so the longest are longer than that.
        for length in [0, 1, 3, 12, 255, 257, 1000, 65_535, 65_537, 200_000].repeat(3) {
            let start = random.random_range(0..3) * 50_000;
            objects.extend([(); 2].map(|()| service("", text[start..start + length].to_owned())));
        }
        let stored: Vec<_> = objects.iter().map(|object| Compressed::new(object, &mut dictionary)).collect();
        assert!(stored.iter().map(Compressed::unpack).eq(objects));
    }

    #[test]
    fn similar_objects_share_their_bytes_even_after_an_unlike_first_one() {
        let [unlike, body] =
            [2, 3].map(|seed| Alphanumeric.sample_string(&mut StdRng::seed_from_u64(seed), 1000));
        let mut dictionary = Arc::default();
        Compressed::new(&service("unlike", unlike), &mut dictionary);
        let [a, b] = ["a", "b"].map(|name| Compressed::new(&service(name, body.clone()), &mut dictionary));
        assert!(Arc::ptr_eq(&a.dictionary.unwrap(), &b.dictionary.unwrap()));
        assert!(b.bytes.len() < body.len() / 10, "{}", b.bytes.len());
    }
}
