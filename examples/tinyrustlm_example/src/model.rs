//! A Llama-style model, loaded from an SLM1 file.

use crate::error::{require, Error, Result};
use crate::header::{Config, Header};
use crate::tensor::{Directory, Matrix};
use crate::tokenizer::Tokenizer;

pub struct Layer {
    pub attention_norm: Vec<f32>,
    pub ffn_norm: Vec<f32>,
    pub query: Matrix,
    pub key: Matrix,
    pub value: Matrix,
    pub attention_out: Matrix,
    pub gate: Matrix,
    pub down: Matrix,
    pub up: Matrix,
}

impl Layer {
    fn load(tensors: &Directory, config: &Config, index: usize) -> Result<Self> {
        let name = |part: &str| format!("layers.{index}.{part}.weight");
        let width = |heads: usize| heads.checked_mul(config.head_dim).ok_or(Error::ShapeMismatch);
        let Config { hidden, ffn, .. } = *config;
        Ok(Self {
            attention_norm: tensors.vector(&name("attention_norm"), hidden)?,
            ffn_norm: tensors.vector(&name("ffn_norm"), hidden)?,
            query: tensors.matrix(&name("wq"), width(config.heads)?, hidden)?,
            key: tensors.matrix(&name("wk"), width(config.kv_heads)?, hidden)?,
            value: tensors.matrix(&name("wv"), width(config.kv_heads)?, hidden)?,
            attention_out: tensors.matrix(&name("wo"), hidden, width(config.heads)?)?,
            gate: tensors.matrix(&name("w1"), ffn, hidden)?,
            down: tensors.matrix(&name("w2"), hidden, ffn)?,
            up: tensors.matrix(&name("w3"), ffn, hidden)?,
        })
    }

    fn matrices(&self) -> [&Matrix; 7] {
        [&self.query, &self.key, &self.value, &self.attention_out, &self.gate, &self.down, &self.up]
    }
}

pub struct Model {
    pub config: Config,
    pub tokenizer: Tokenizer,
    pub embeddings: Matrix,
    pub norm: Vec<f32>,
    pub layers: Vec<Layer>,
    untied_output: Option<Matrix>,
}

impl Model {
    pub fn load(file: &[u8]) -> Result<Self> {
        let Header { config, tied_output, tokenizer, directory } = Header::parse(file)?;
        let tensors = Directory::parse(file, directory)?;
        let tokenizer = Tokenizer::parse(tokenizer, config.vocab)?;
        let load_vocab_matrix = |name| tensors.matrix(name, config.vocab, config.hidden);
        let embeddings = load_vocab_matrix("tok_embeddings.weight")?;
        let norm = tensors.vector("norm.weight", config.hidden)?;
        let untied_output = (!tied_output).then(|| load_vocab_matrix("output.weight")).transpose()?;
        let mut layers = Vec::new();
        for index in 0..config.layers {
            layers.push(Layer::load(&tensors, &config, index)?);
        }
        require(config.heads % config.kv_heads == 0, Error::ShapeMismatch)?;
        Ok(Self { config, tokenizer, embeddings, norm, layers, untied_output })
    }

    pub fn output(&self) -> &Matrix {
        self.untied_output.as_ref().unwrap_or(&self.embeddings)
    }

    /// The dtype of the matrices. Norm vectors are ignored, because they usually stay f32.
    pub fn quantization(&self) -> &'static str {
        let dtype = self.embeddings.dtype;
        let mut matrices = self.layers.iter().flat_map(Layer::matrices);
        if self.output().dtype == dtype && matrices.all(|matrix| matrix.dtype == dtype) {
            dtype.name()
        } else {
            "mixed"
        }
    }
}
