//! Chooses the next token: greedily, or by seeded top-k and top-p sampling.

use crate::error::{require, Error, Result};

pub struct Sampler {
    pub temperature: f32,
    pub top_k: u32,
    pub top_p: f32,
    pub seed: u32,
    state: u64,
}

impl Sampler {
    pub const GREEDY: Self = Self { temperature: 0.0, top_k: 1, top_p: 1.0, seed: 1, state: 1 };

    pub fn new(temperature: f32, top_k: u32, top_p: f32, seed: u32) -> Result<Self> {
        require(temperature.is_finite() && temperature >= 0.0, Error::InvalidLength)?;
        require((1..=1024).contains(&top_k) && top_p > 0.0 && top_p <= 1.0, Error::InvalidLength)?;
        let mut sampler = Self { temperature, top_k, top_p, seed, state: 0 };
        sampler.restart();
        Ok(sampler)
    }

    pub fn restart(&mut self) {
        // Zero is a fixed point of xorshift.
        self.state = if self.seed == 0 { 0x9e37_79b9_7f4a_7c15 } else { self.seed.into() };
    }

    pub fn sample(&mut self, logits: &[f32]) -> u32 {
        if self.temperature == 0.0 || self.top_k == 1 {
            return top_logits(logits, 1)[0].0;
        }
        let candidates = top_logits(logits, self.top_k as usize);
        let mut cumulative = Vec::new();
        let mut total = 0.0;
        for (_, logit) in &candidates {
            total += ((logit - candidates[0].1) / self.temperature).exp();
            cumulative.push(total);
        }
        let find_cutoff = |target: f32| cumulative.partition_point(|&sum| sum < target);
        let nucleus_sum = cumulative[find_cutoff(self.top_p * total)];
        candidates[find_cutoff(self.next_uniform() * nucleus_sum)].0
    }

    /// xorshift64, scaled to [0, 1).
    fn next_uniform(&mut self) -> f32 {
        self.state ^= self.state << 13;
        self.state ^= self.state >> 7;
        self.state ^= self.state << 17;
        (self.state >> 40) as f32 / (1 << 24) as f32
    }
}

/// The `count` highest logits with their ids, in descending order. Ties go to the lower id.
pub fn top_logits(logits: &[f32], count: usize) -> Vec<(u32, f32)> {
    let mut top: Vec<(u32, f32)> = Vec::new();
    for (id, &logit) in (0..).zip(logits) {
        if top.len() < count || logit > top[count - 1].1 {
            top.insert(top.partition_point(|&(_, other)| other >= logit), (id, logit));
            top.truncate(count);
        }
    }
    top
}
