//! Rotary position embedding.

use crate::header::Config;
use std::ops::Range;

/// Hugging Face's Llama pairs element i of a head with i + D/2; other runtimes pair 2i with 2i + 1.
/// The model file does not store which pairing its weights expect.
const HALF_SPLIT_PAIRS: bool = true;

/// The sine and cosine for each pair of a head, at each position of a batch.
pub struct Rope {
    pairs: usize,
    rotations: Vec<(f32, f32)>,
}

impl Rope {
    pub fn new(config: &Config, positions: Range<usize>) -> Self {
        let pairs = config.head_dim / 2;
        let mut rotations = vec![(0.0, 0.0); positions.len() * pairs];
        for pair in 0..pairs {
            // In f32 the angle would be off by 1e-4 after a thousand positions.
            let frequency = f64::from(config.rope_theta).powf(-(pair as f64) / pairs as f64);
            for (index, position) in positions.clone().enumerate() {
                let (sin, cos) = (position as f64 * frequency).sin_cos();
                rotations[index * pairs + pair] = (sin as f32, cos as f32);
            }
        }
        Self { pairs, rotations }
    }

    /// Rotates every head of `vectors`, which are `width` long and belong to the batch's last positions.
    pub fn rotate(&self, vectors: &mut [f32], width: usize) {
        for (vector, rotations) in vectors.rchunks_mut(width).zip(self.rotations.rchunks(self.pairs)) {
            for head in vector.chunks_mut(2 * self.pairs) {
                for (pair, (sin, cos)) in rotations.iter().enumerate() {
                    let (a, b) =
                        if HALF_SPLIT_PAIRS { (pair, pair + self.pairs) } else { (2 * pair, 2 * pair + 1) };
                    (head[a], head[b]) = (head[a] * cos - head[b] * sin, head[a] * sin + head[b] * cos);
                }
            }
        }
    }
}
