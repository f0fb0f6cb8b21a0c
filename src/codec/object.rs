//! A stored object: a state, compressed and then sealed to the one place where it belongs.

use uuid::Uuid;

use super::{
    compress::{compress, decompress},
    keys::DataKey,
    sha256,
};
use crate::domain::{
    Sha256,
    error::{Code, Error, Result},
    review::PlanPart,
};

const KEYFRAME: u8 = 1;
const DELTA: u8 = 2;

#[derive(Clone, Copy, Debug)]
pub enum Slot {
    Version(i64),
    RefusedWrite(Uuid),
    Plan(Uuid, PlanPart),
}

/// Where an object belongs and what it holds. All of it is authenticated, so an object opens nowhere else.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub workspace: Uuid,
    pub slot: Slot,
    pub size: usize,
    pub sha256: Sha256,
}

/// The version that a delta is built on.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub version: i64,
    pub content: &'a [u8],
}

impl Place {
    fn format_and_context(&self, base: Option<i64>) -> (u8, Vec<u8>) {
        let mut context = self.workspace.as_bytes().to_vec();
        match self.slot {
            Slot::Version(version) => context.extend([b"v".as_slice(), &version.to_be_bytes()].concat()),
            Slot::RefusedWrite(id) => context.extend([b"r".as_slice(), id.as_bytes()].concat()),
            Slot::Plan(id, part) => context.extend([b"p".as_slice(), id.as_bytes(), &[part.tag()]].concat()),
        }
        context.extend(base.unwrap_or(0).to_be_bytes());
        context.extend((self.size as u64).to_be_bytes());
        context.extend(self.sha256);
        (if base.is_some() { DELTA } else { KEYFRAME }, context)
    }

    pub fn damaged(&self, why: &str) -> Error {
        let what = match self.slot {
            Slot::Version(version) => format!("version {version}"),
            Slot::RefusedWrite(id) => format!("refused write {id}"),
            Slot::Plan(id, _) => format!("plan {id}"),
        };
        Error::new(Code::Damaged, format!("The stored object of {what} is damaged: {why}."))
    }

    pub fn seal(&self, key: &DataKey, content: &[u8], base: Option<Base>) -> Result<Vec<u8>> {
        let frame = compress(content, base.map(|base| base.content)).map_err(Error::internal)?;
        let (format, context) = self.format_and_context(base.map(|base| base.version));
        Ok(key.0.seal(format, &context, &frame))
    }

    /// The compressed frame, which proves that the object is intact at a fraction of the cost of opening it.
    pub fn unseal<'a>(&self, key: &DataKey, sealed: &'a mut [u8], base: Option<i64>) -> Result<&'a [u8]> {
        let (format, context) = self.format_and_context(base);
        key.0.open(format, &context, sealed).ok_or_else(|| self.damaged("it was altered or moved"))
    }

    /// The result is authentic. Call [`Self::verify`] on what is served, which also catches a wrong base.
    pub fn open(&self, key: &DataKey, mut sealed: Vec<u8>, base: Option<Base>) -> Result<Vec<u8>> {
        let frame = self.unseal(key, &mut sealed, base.map(|base| base.version))?;
        decompress(frame, base.map(|base| base.content), self.size).map_err(|why| self.damaged(why))
    }

    pub fn verify(&self, content: &[u8]) -> Result<()> {
        if sha256(content) == self.sha256 { Ok(()) } else { Err(self.damaged("its SHA-256 is not the recorded one")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::keys::PlainKey;

    #[test]
    fn an_object_opens_only_unaltered_and_in_its_place() {
        let workspace = Uuid::new_v4();
        let new_key = || PlainKey::generate().data_key();
        let (key, content) = (new_key(), b"the second state");
        let base = Some(Base { version: 1, content: b"the first state" });
        let place = Place { workspace, slot: Slot::Version(2), size: content.len(), sha256: sha256(content) };
        let sealed = place.seal(&key, content, base).unwrap();
        assert_eq!(place.open(&key, sealed.clone(), base).unwrap(), content);

        for at in 0..sealed.len() {
            let mut altered = sealed.clone();
            altered[at] ^= 1;
            assert!(place.open(&key, altered, base).is_err(), "byte {at}");
            assert!(place.open(&key, sealed[..at].to_vec(), base).is_err(), "cut at {at}");
        }
        for elsewhere in [
            Place { workspace: Uuid::new_v4(), ..place },
            Place { slot: Slot::Version(3), ..place },
            Place { slot: Slot::RefusedWrite(workspace), ..place },
            Place { size: usize::MAX, ..place },
            Place { sha256: [0; 32], ..place },
        ] {
            assert!(elsewhere.open(&key, sealed.clone(), base).is_err(), "{elsewhere:?}");
        }
        assert!(place.open(&key, sealed.clone(), None).is_err());
        assert!(place.open(&new_key(), sealed, base).is_err());
    }
}
