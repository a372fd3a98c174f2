//! The state behind the exports. Each operation returns the text of its result.

use crate::error::{require, Error, Result};
use crate::generate::Generation;
use crate::model::Model;
use crate::sampler::Sampler;

pub struct Runtime {
    pub model: Option<Model>,
    pub sampler: Sampler,
    pub generation: Option<Generation>,
}

impl Runtime {
    pub const EMPTY: Self = Self { model: None, sampler: Sampler::GREEDY, generation: None };

    pub fn load_model(&mut self, file: Result<&[u8]>) -> Result<String> {
        self.free_model()?;
        self.model = Some(Model::load(file?)?);
        Ok("model loaded".into())
    }

    pub fn generate(&mut self, prompt: Result<&[u8]>, max_new_tokens: usize) -> Result<String> {
        self.generation = None;
        let prompt = std::str::from_utf8(prompt?).or(Err(Error::InvalidUtf8))?;
        let model = self.model.as_ref().ok_or(Error::ModelNotLoaded)?;
        require(max_new_tokens > 0, Error::InvalidLength)?;
        let mut generation = Generation::new(model, prompt)?;
        let answer = generation.complete(model, &mut self.sampler, max_new_tokens)?;
        self.generation = Some(generation);
        Ok(answer)
    }

    pub fn generate_next_token(&mut self) -> Result<String> {
        let model = self.model.as_ref().ok_or(Error::ModelNotLoaded)?;
        self.generation.as_mut().ok_or(Error::InvalidLength)?.step(model, &mut self.sampler)
    }

    pub fn reset_context(&mut self) -> Result<String> {
        self.generation = None;
        Ok("context reset".into())
    }

    pub fn free_model(&mut self) -> Result<String> {
        (self.model, self.generation) = (None, None);
        Ok("model freed".into())
    }
}
