//! The SLM1 header and the checksum over the whole file.

use crate::error::{require, Error, Result};
use crate::reader::{section, Reader};
use crate::tensor::{ENTRY_BYTES, FNV_PRIME};

const HEADER_BYTES: usize = 108;
const CHECKSUM_OFFSET: usize = 100;

pub struct Config {
    pub vocab: usize,
    pub hidden: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_dim: usize,
    pub ffn: usize,
    pub context: usize,
    pub rope_theta: f32,
    pub norm_epsilon: f32,
}

pub struct Header<'a> {
    pub config: Config,
    pub tied_output: bool,
    pub tokenizer: &'a [u8],
    pub directory: &'a [u8],
}

impl<'a> Header<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        require(file.len() >= HEADER_BYTES, Error::InvalidHeader)?;
        let mut reader = Reader(file);
        require(reader.bytes(4)? == b"SLM1", Error::InvalidMagic)?;
        require(reader.u32()? == 1, Error::UnsupportedVersion)?;
        require(reader.size()? == HEADER_BYTES, Error::InvalidHeader)?;
        let _model_type = reader.u32()?;
        let tied_output = reader.u32()? & 1 == 1;
        let vocab = read_dimension(&mut reader)?;
        let _special_token_count = reader.u32()?;
        let config = Config {
            vocab,
            hidden: read_dimension(&mut reader)?,
            layers: read_dimension(&mut reader)?,
            heads: read_dimension(&mut reader)?,
            kv_heads: read_dimension(&mut reader)?,
            head_dim: read_dimension(&mut reader)?,
            ffn: read_dimension(&mut reader)?,
            context: read_dimension(&mut reader)?,
            rope_theta: reader.f32()?,
            norm_epsilon: reader.f32()?,
        };
        let tokenizer = section(file, reader.u64()?, reader.u64()?).ok_or(Error::InvalidHeader)?;
        let directory = section(file, reader.u64()?, u64::from(reader.u32()?) * ENTRY_BYTES as u64);
        let (data_offset, stored) = (reader.u64()?, reader.u64()?);
        require(stored != 0 && data_offset % 64 == 0, Error::InvalidHeader)?;
        let directory = directory.ok_or(Error::InvalidDirectory)?;
        require(stored == compute_checksum(file), Error::InvalidHeader)?;
        Ok(Self { config, tied_output, tokenizer, directory })
    }
}

fn read_dimension(reader: &mut Reader) -> Result<usize> {
    let size = reader.size()?;
    require(size > 0, Error::InvalidHeader)?;
    Ok(size)
}

fn compute_checksum(file: &[u8]) -> u64 {
    let (mut sum, mut twice_index) = (0x9e37_79b9_7f4a_7c15_u64, 0);
    for part in [&file[..CHECKSUM_OFFSET], &[0; 8], &file[HEADER_BYTES..]] {
        for &byte in part {
            sum = (sum ^ (u64::from(byte) + twice_index)).rotate_left(7).wrapping_mul(FNV_PRIME);
            twice_index += 2;
        }
    }
    sum
}
