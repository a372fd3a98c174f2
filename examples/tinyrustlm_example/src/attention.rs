//! Causal attention over one layer's cache of keys and values.

use crate::header::Config;
use crate::kernels::{dot_products, softmax, weighted_sum};
use std::array::from_fn;

const KEY_TILE: usize = 4;

/// One row of `head_dim` elements per cached position.
#[derive(Clone, Default)]
struct KvHead {
    keys: Vec<f32>,
    values: Vec<f32>,
}

#[derive(Clone)]
pub struct LayerCache(Vec<KvHead>);

impl LayerCache {
    pub fn new(config: &Config) -> Self {
        Self(vec![KvHead::default(); config.kv_heads])
    }

    pub fn append(&mut self, config: &Config, keys: &[f32], values: &[f32]) {
        let rows = keys.chunks(config.head_dim).zip(values.chunks(config.head_dim));
        for (index, (key, value)) in rows.enumerate() {
            let head = &mut self.0[index % config.kv_heads];
            head.keys.extend_from_slice(key);
            head.values.extend_from_slice(value);
        }
    }

    /// `queries` belong to the last positions in the cache.
    pub fn attend(&self, config: &Config, queries: &[f32]) -> Vec<f32> {
        let Config { heads, kv_heads, head_dim, .. } = *config;
        let positions = self.0[0].keys.len() / head_dim;
        let count = queries.len() / (heads * head_dim);
        let mut out = vec![0.0; queries.len()];
        let mut scores = vec![0.0; positions + KEY_TILE];
        for head in 0..heads {
            let KvHead { keys, values } = &self.0[head / (heads / kv_heads)];
            for index in 0..count {
                let start = (index * heads + head) * head_dim;
                let query = &queries[start..][..head_dim];
                let key_count = positions - count + index + 1;
                for first in (0..key_count).step_by(KEY_TILE) {
                    let key =
                        |offset: usize| &keys[(first + offset).min(key_count - 1) * head_dim..][..head_dim];
                    let [group]: [[f32; KEY_TILE]; 1] = dot_products(from_fn(key), [query]);
                    scores[first..][..KEY_TILE].copy_from_slice(&group);
                }
                softmax(&mut scores[..key_count], 1.0 / (head_dim as f32).sqrt());
                weighted_sum(&scores[..key_count], values, &mut out[start..][..head_dim]);
            }
        }
        out
    }
}
