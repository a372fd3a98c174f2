//! The BTOK (bytes), BPE1 and GBPE tokenizers.

use crate::error::{require, Error, Result};
use crate::merges::Merges;
use crate::reader::Reader;
use std::collections::HashMap;

const BYTE_VOCAB: usize = 260;

pub struct Tokenizer {
    pub eos: u32,
    /// Prepended to every prompt. GBPE has none.
    bos: Option<u32>,
    byte_ids: [u32; 256],
    /// The decoded bytes of each id.
    pieces: HashMap<u32, Vec<u8>>,
    /// Special tokens: strings that encode to one id wherever they occur in a prompt.
    specials: Vec<(u32, Vec<u8>)>,
    merges: Merges,
}

impl Tokenizer {
    pub fn parse(section: &[u8], vocab: usize) -> Result<Self> {
        let reader = &mut Reader(section);
        let magic = reader.bytes(4)?;
        require(matches!(magic, b"BTOK" | b"BPE1" | b"GBPE"), Error::InvalidHeader)?;
        let version_error = if magic == b"BTOK" { Error::InvalidHeader } else { Error::UnsupportedVersion };
        require(reader.u32()? == 1, version_error)?;
        require(reader.size()? == vocab, Error::InvalidHeader)?;
        let reserved = [reader.u32()?, reader.u32()?, reader.u32()?, reader.u32()?];
        require(reserved.iter().all(|&id| (id as usize) < vocab), Error::InvalidHeader)?;
        let [bos, eos, pad, unk] = reserved;
        let mut tokenizer = Self {
            eos,
            bos: None,
            byte_ids: [unk; 256],
            pieces: HashMap::new(),
            specials: Vec::new(),
            merges: Merges::default(),
        };
        if magic == b"GBPE" {
            tokenizer.read_gbpe(reader, vocab, reserved)?;
        } else {
            require(vocab >= BYTE_VOCAB, Error::InvalidHeader)?;
            if magic == b"BPE1" {
                tokenizer.read_bpe1(reader, vocab)?;
            } else {
                require(vocab == BYTE_VOCAB && reserved == [256, 257, 258, 259], Error::InvalidHeader)?;
            }
            tokenizer.bos = Some(bos);
            for byte in 0..=u8::MAX {
                tokenizer.byte_ids[usize::from(byte)] = byte.into();
                tokenizer.pieces.insert(byte.into(), vec![byte]);
            }
            for (id, piece) in [(unk, "?"), (bos, ""), (eos, ""), (pad, "")] {
                tokenizer.pieces.insert(id, piece.into());
            }
        }
        require(reader.0.is_empty(), Error::InvalidHeader)?;
        Ok(tokenizer)
    }

    fn read_bpe1(&mut self, reader: &mut Reader, vocab: usize) -> Result<()> {
        let (token_count, merge_count) = (reader.u32()?, reader.u32()?);
        for _ in 0..token_count {
            let (id, piece) = read_record(reader, vocab)?;
            require(id as usize >= BYTE_VOCAB, Error::InvalidHeader)?;
            self.define_piece(id, piece)?;
        }
        self.read_merges(reader, merge_count)
    }

    fn read_gbpe(&mut self, reader: &mut Reader, vocab: usize, reserved: [u32; 4]) -> Result<()> {
        let (token_count, merge_count, special_count) = (reader.u32()?, reader.u32()?, reader.u32()?);
        for _ in 0..token_count {
            let (id, piece) = read_record(reader, vocab)?;
            require(!reserved.contains(&id), Error::InvalidHeader)?;
            self.define_piece(id, piece)?;
            if let [byte] = *piece {
                self.byte_ids[usize::from(byte)] = id;
            }
        }
        for _ in 0..special_count {
            let (id, text) = read_record(reader, vocab)?;
            self.define_piece(id, b"")?;
            self.specials.push((id, text.to_vec()));
        }
        for id in reserved {
            self.pieces.insert(id, Vec::new());
        }
        self.read_merges(reader, merge_count)
    }

    fn read_merges(&mut self, reader: &mut Reader, count: u32) -> Result<()> {
        for _ in 0..count {
            let (pair, output, rank) = ((reader.u32()?, reader.u32()?), reader.u32()?, reader.u32()?);
            require(self.pieces.contains_key(&output), Error::InvalidHeader)?;
            self.merges.add(pair, output, rank);
        }
        Ok(())
    }

    fn define_piece(&mut self, id: u32, piece: &[u8]) -> Result<()> {
        require(self.pieces.insert(id, piece.to_vec()).is_none(), Error::InvalidHeader)
    }

    pub fn encode(&self, text: &str) -> Vec<u32> {
        let mut ids = Vec::from_iter(self.bos);
        let mut byte_ids = Vec::new();
        let mut rest = text.as_bytes();
        while let Some(&byte) = rest.first() {
            if let Some((id, special)) = self.longest_special(rest) {
                ids.extend(self.merges.apply(std::mem::take(&mut byte_ids)));
                ids.push(*id);
                rest = &rest[special.len()..];
            } else {
                byte_ids.push(self.byte_ids[usize::from(byte)]);
                rest = &rest[1..];
            }
        }
        ids.extend(self.merges.apply(byte_ids));
        ids
    }

    fn longest_special(&self, text: &[u8]) -> Option<&(u32, Vec<u8>)> {
        let matches = self.specials.iter().filter(|(_, special)| text.starts_with(special));
        matches.max_by_key(|(_, special)| special.len())
    }

    pub fn piece(&self, id: u32) -> Result<&[u8]> {
        self.pieces.get(&id).map(Vec::as_slice).ok_or(Error::InvalidLength)
    }
}

fn read_record<'a>(reader: &mut Reader<'a>, vocab: usize) -> Result<(u32, &'a [u8])> {
    let (id, length) = (reader.u32()?, reader.size()?);
    require((id as usize) < vocab && length > 0, Error::InvalidHeader)?;
    Ok((id, reader.bytes(length)?))
}
