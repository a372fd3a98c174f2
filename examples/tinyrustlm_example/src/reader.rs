//! Little-endian fields, read in order with bounds checks.

use crate::error::{Error, Result};

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        let (head, rest) = self.0.split_at_checked(count).ok_or(Error::InvalidHeader)?;
        self.0 = rest;
        Ok(head)
    }

    pub fn u32(&mut self) -> Result<u32> {
        Ok(u32::from_le_bytes(self.bytes(4)?.try_into().unwrap()))
    }

    pub fn u64(&mut self) -> Result<u64> {
        Ok(u64::from_le_bytes(self.bytes(8)?.try_into().unwrap()))
    }

    pub fn f32(&mut self) -> Result<f32> {
        self.u32().map(f32::from_bits)
    }

    pub fn size(&mut self) -> Result<usize> {
        self.u32().map(|value| value as usize)
    }
}

/// Returns `length` bytes of `file` from `offset`, or `None` if the range is out of bounds.
pub fn section(file: &[u8], offset: u64, length: u64) -> Option<&[u8]> {
    file.get(offset.try_into().ok()?..)?.get(..length.try_into().ok()?)
}
