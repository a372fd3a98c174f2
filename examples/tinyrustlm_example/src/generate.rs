//! The generation loop for one prompt.

use crate::error::{require, Error, Result};
use crate::forward::Context;
use crate::model::Model;
use crate::sampler::Sampler;

pub struct Generation {
    /// The prompt's tokens, then the answer's.
    pub tokens: Vec<u32>,
    pub prompt_tokens: usize,
    pub context: Context,
    /// The logits of the last step, and the token chosen from them.
    pub logits: Vec<f32>,
    pub selected: Option<u32>,
    /// Bytes of the answer that have not been returned yet.
    pending: Vec<u8>,
}

impl Generation {
    pub fn new(model: &Model, prompt: &str) -> Result<Self> {
        let tokens = model.tokenizer.encode(prompt);
        require(tokens.len() < model.config.context, Error::ContextExceeded)?;
        require(model.config.head_dim & 1 == 0, Error::ShapeMismatch)?;
        Ok(Self {
            prompt_tokens: tokens.len(),
            tokens,
            context: Context::new(model),
            logits: Vec::new(),
            selected: None,
            pending: Vec::new(),
        })
    }

    /// Generates until EOS, the token limit or the end of the context.
    pub fn complete(
        &mut self,
        model: &Model,
        sampler: &mut Sampler,
        max_new_tokens: usize,
    ) -> Result<String> {
        sampler.restart();
        let token_limit = max_new_tokens.min(model.config.context - self.tokens.len());
        for _ in 0..token_limit {
            self.advance(model, sampler)?;
            if self.has_ended(model) {
                return self.take_text(self.pending.len());
            }
        }
        self.take_text(complete_utf8_len(&self.pending))
    }

    /// Generates one token. An incomplete UTF-8 sequence stays in `pending` until a later step completes it.
    pub fn step(&mut self, model: &Model, sampler: &mut Sampler) -> Result<String> {
        if !self.has_ended(model) {
            self.advance(model, sampler)?;
        }
        if self.has_ended(model) {
            return Ok(String::new());
        }
        self.take_text(self.pending.len())
    }

    fn advance(&mut self, model: &Model, sampler: &mut Sampler) -> Result<()> {
        require(self.tokens.len() < model.config.context, Error::ContextExceeded)?;
        self.logits = self.context.forward(model, &self.tokens[self.context.positions..]);
        let token = sampler.sample(&self.logits);
        self.selected = Some(token);
        if !self.has_ended(model) {
            self.tokens.push(token);
            self.pending.extend_from_slice(model.tokenizer.piece(token)?);
        }
        Ok(())
    }

    fn has_ended(&self, model: &Model) -> bool {
        self.selected == Some(model.tokenizer.eos)
    }

    fn take_text(&mut self, length: usize) -> Result<String> {
        let text = String::from_utf8(self.pending[..length].to_vec()).or(Err(Error::InvalidUtf8))?;
        self.pending.drain(..length);
        Ok(text)
    }
}

/// The length of `bytes`, excluding a trailing UTF-8 sequence that is valid but incomplete.
fn complete_utf8_len(bytes: &[u8]) -> usize {
    match std::str::from_utf8(bytes) {
        Err(error) if error.error_len().is_none() => error.valid_up_to(),
        _ => bytes.len(),
    }
}
