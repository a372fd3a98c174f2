//! The transformer's forward pass, a batch of tokens at a time.

use crate::attention::LayerCache;
use crate::kernels::{dot_products, silu};
use crate::matmul::matmul;
use crate::model::Model;
use crate::rope::Rope;

/// Large enough to amortise dequantisation, small enough for the activations to stay in the CPU cache.
const BATCH_TOKENS: usize = 60;

/// The KV cache of the tokens processed so far.
pub struct Context {
    pub positions: usize,
    pub peak_scratch_bytes: usize,
    layers: Vec<LayerCache>,
}

impl Context {
    pub fn new(model: &Model) -> Self {
        let layers = vec![LayerCache::new(&model.config); model.layers.len()];
        Self { positions: 0, peak_scratch_bytes: 0, layers }
    }

    /// Appends `tokens`, which must not be empty, and returns the logits of the next token.
    pub fn forward(&mut self, model: &Model, tokens: &[u32]) -> Vec<f32> {
        let mut last = Vec::new();
        for batch in tokens.chunks(BATCH_TOKENS) {
            last = self.forward_batch(model, batch);
        }
        matmul(model.output(), &rms_norm(&last, &model.norm, model.config.norm_epsilon))
    }

    /// Returns the hidden state of the batch's last token.
    fn forward_batch(&mut self, model: &Model, tokens: &[u32]) -> Vec<f32> {
        let config = &model.config;
        let rope = Rope::new(config, self.positions..self.positions + tokens.len());
        self.positions += tokens.len();
        let mut x = vec![0.0; tokens.len() * config.hidden];
        for (&token, embedding) in tokens.iter().zip(x.chunks_mut(config.hidden)) {
            model.embeddings.dequantize_row(token as usize, embedding);
        }
        for (index, (layer, cache)) in model.layers.iter().zip(&mut self.layers).enumerate() {
            let mut normed = rms_norm(&x, &layer.attention_norm, config.norm_epsilon);
            let mut keys = matmul(&layer.key, &normed);
            rope.rotate(&mut keys, layer.key.rows);
            cache.append(config, &keys, &matmul(&layer.value, &normed));
            if index + 1 == config.layers {
                // Only the keys and values of earlier tokens are needed, and they are cached.
                x.drain(..x.len() - config.hidden);
                normed.drain(..normed.len() - config.hidden);
            }
            let mut queries = matmul(&layer.query, &normed);
            rope.rotate(&mut queries, layer.query.rows);
            add_residual(&mut x, &matmul(&layer.attention_out, &cache.attend(config, &queries)));

            normed = rms_norm(&x, &layer.ffn_norm, config.norm_epsilon);
            let (mut gate, up) = (matmul(&layer.gate, &normed), matmul(&layer.up, &normed));
            silu(&mut gate);
            gate.iter_mut().zip(&up).for_each(|(gate, up)| *gate *= up);
            add_residual(&mut x, &matmul(&layer.down, &gate));

            let scratch = [&x, &normed, &keys, &queries, &gate, &up].map(|values| size_of_val(&values[..]));
            self.peak_scratch_bytes = self.peak_scratch_bytes.max(scratch.iter().sum());
        }
        x
    }
}

fn rms_norm(vectors: &[f32], weights: &[f32], epsilon: f32) -> Vec<f32> {
    let mut out = vectors.to_vec();
    for vector in out.chunks_mut(weights.len()) {
        let [[squares]] = dot_products([vector], [vector]);
        let scale = 1.0 / (squares / weights.len() as f32 + epsilon).sqrt();
        vector.iter_mut().zip(weights).for_each(|(value, weight)| *value = *value * scale * weight);
    }
    out
}

fn add_residual(x: &mut [f32], delta: &[f32]) {
    x.iter_mut().zip(delta).for_each(|(value, delta)| *value += delta);
}
