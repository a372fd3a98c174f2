//! Byte-pair merging in O(n log n): lowest rank first, leftmost on a tie.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

const REMOVED: u32 = u32::MAX;

/// Maps (left id, right id) to (rank, output id).
#[derive(Default)]
pub struct Merges(HashMap<(u32, u32), (u32, u32)>);

impl Merges {
    pub fn add(&mut self, pair: (u32, u32), output: u32, rank: u32) {
        let merge = self.0.entry(pair).or_insert((rank, output));
        if rank < merge.0 {
            *merge = (rank, output);
        }
    }

    pub fn apply(&self, mut ids: Vec<u32>) -> Vec<u32> {
        // A linked list over `ids`; an index out of range marks either end.
        let mut next: Vec<usize> = (1..=ids.len()).collect();
        let mut previous: Vec<usize> = (0..ids.len()).map(|index| index.wrapping_sub(1)).collect();
        let candidate = |ids: &[u32], next: &[usize], left: usize| {
            let &(rank, output) = self.0.get(&(*ids.get(left)?, *ids.get(next[left])?))?;
            Some(Reverse((rank, left, output)))
        };
        let mut queue = BinaryHeap::new();
        for left in 0..ids.len() {
            queue.extend(candidate(&ids, &next, left));
        }
        while let Some(queued @ Reverse((_, left, output))) = queue.pop() {
            if candidate(&ids, &next, left) != Some(queued) {
                continue; // An earlier merge consumed one of the two tokens.
            }
            let right = next[left];
            (ids[left], ids[right]) = (output, REMOVED);
            next[left] = next[right];
            if let Some(link) = previous.get_mut(next[left]) {
                *link = left;
            }
            queue.extend(candidate(&ids, &next, previous[left]));
            queue.extend(candidate(&ids, &next, left));
        }
        ids.retain(|&id| id != REMOVED);
        ids
    }
}
