//! The tensor directory, and matrices in their stored dtype.

use crate::error::{require, Error, Result};
use crate::kernels;
use crate::reader::{section, Reader};

pub const ENTRY_BYTES: usize = 64;
pub const FNV_PRIME: u64 = 0x100_0000_01b3;

#[derive(Clone, Copy, PartialEq)]
pub enum Dtype {
    F32,
    Q8,
    Q4,
}

impl Dtype {
    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::Q8 => "q8_0",
            Self::Q4 => "q4_0",
        }
    }

    fn bits(self) -> u64 {
        match self {
            Self::F32 => 32,
            Self::Q8 => 8,
            Self::Q4 => 4,
        }
    }
}

/// Row-major, with one scale for each block of a quantised row.
pub struct Matrix {
    pub dtype: Dtype,
    pub rows: usize,
    pub cols: usize,
    pub scales: Vec<f32>,
    payload: Vec<u8>,
}

impl Matrix {
    pub fn row_bytes(&self, row: usize) -> &[u8] {
        let stride = self.payload.len() / self.rows;
        &self.payload[row * stride..][..stride]
    }

    pub fn dequantize_row(&self, row: usize, out: &mut [f32]) {
        let bytes = self.row_bytes(row);
        match self.dtype {
            Dtype::F32 => out.iter_mut().zip(decode_f32s(bytes)).for_each(|(to, from)| *to = from),
            Dtype::Q8 => kernels::dequantize_q8(bytes, self.scales[row], out),
            Dtype::Q4 => {
                let blocks = self.scales.len() / self.rows;
                kernels::dequantize_q4(bytes, &self.scales[row * blocks..][..blocks], out);
            }
        }
    }
}

struct Entry<'a> {
    name_hash: u64,
    dtype: Dtype,
    shape: Vec<usize>,
    payload: &'a [u8],
    scale_offset: u64,
    block: usize,
}

impl<'a> Entry<'a> {
    fn parse(file: &'a [u8], bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader(bytes);
        let (name_hash, dtype, rank) = (reader.u64()?, reader.u32()?, reader.size()?);
        require((1..=4).contains(&rank), Error::InvalidDirectory)?;
        let dtype = match dtype {
            1 => Dtype::F32,
            2 => Dtype::Q8,
            3 => Dtype::Q4,
            _ => return Err(Error::UnsupportedDtype),
        };
        let dims = [reader.size()?, reader.size()?, reader.size()?, reader.size()?];
        Ok(Self {
            name_hash,
            dtype,
            shape: dims[..rank].to_vec(),
            payload: section(file, reader.u64()?, reader.u64()?).ok_or(Error::InvalidDirectory)?,
            scale_offset: reader.u64()?,
            block: reader.size()?,
        })
    }
}

pub struct Directory<'a> {
    file: &'a [u8],
    entries: Vec<Entry<'a>>,
}

impl<'a> Directory<'a> {
    pub fn parse(file: &'a [u8], directory: &[u8]) -> Result<Self> {
        let mut entries = Vec::new();
        for bytes in directory.chunks(ENTRY_BYTES) {
            entries.push(Entry::parse(file, bytes)?);
        }
        Ok(Self { file, entries })
    }

    pub fn matrix(&self, name: &str, rows: usize, cols: usize) -> Result<Matrix> {
        self.load(name, &[rows, cols], rows, cols)
    }

    pub fn vector(&self, name: &str, size: usize) -> Result<Vec<f32>> {
        let row = self.load(name, &[size], 1, size)?;
        let mut values = vec![0.0; size];
        row.dequantize_row(0, &mut values);
        Ok(values)
    }

    fn load(&self, name: &str, shape: &[usize], rows: usize, cols: usize) -> Result<Matrix> {
        let hash = fnv1a(name);
        let entry = self.entries.iter().find(|entry| entry.name_hash == hash).ok_or(Error::MissingTensor)?;
        require(entry.shape == shape, Error::ShapeMismatch)?;
        let Entry { dtype, payload, block, .. } = *entry;
        let count = rows as u64 * cols as u64;
        require(count.checked_mul(dtype.bits()) == Some(payload.len() as u64 * 8), Error::InvalidDirectory)?;
        let scale_count = match dtype {
            Dtype::F32 => 0,
            Dtype::Q8 => rows as u64,
            Dtype::Q4 => {
                require(block % 2 == 0 && cols.checked_rem(block) == Some(0), Error::InvalidDirectory)?;
                count / block as u64
            }
        };
        let scales =
            section(self.file, entry.scale_offset, scale_count * 4).ok_or(Error::InvalidDirectory)?;
        Ok(Matrix { dtype, rows, cols, scales: decode_f32s(scales).collect(), payload: payload.to_vec() })
    }
}

fn decode_f32s(bytes: &[u8]) -> impl Iterator<Item = f32> + '_ {
    bytes.chunks_exact(4).map(|word| f32::from_le_bytes(word.try_into().unwrap()))
}

fn fnv1a(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME))
}
