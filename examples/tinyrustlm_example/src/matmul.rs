//! A weight matrix applied to a batch of vectors.

use crate::kernels::{dot_products, dot_q8};
use crate::tensor::{Dtype, Matrix};
use std::array::from_fn;

// The sums of one tile, and their operands, must fit in x86's 16 vector registers.
const TILE_ROWS: usize = 3;
const TILE_INPUTS: usize = 3;

/// `inputs` is concatenated vectors of length `matrix.cols`; the result's have length `matrix.rows`.
pub fn matmul(matrix: &Matrix, inputs: &[f32]) -> Vec<f32> {
    let Matrix { rows, cols, .. } = *matrix;
    let count = inputs.len() / cols;
    if count == 1 && matrix.dtype == Dtype::Q8 {
        return (0..rows).map(|row| dot_q8(matrix.row_bytes(row), inputs) * matrix.scales[row]).collect();
    }
    let input = |index: usize| &inputs[index * cols..][..cols];
    let mut out = vec![0.0; count * rows];
    // Dequantise TILE_ROWS rows at a time, and reuse them for the whole batch.
    let mut panel = vec![0.0; TILE_ROWS * cols];
    for first_row in (0..rows).step_by(TILE_ROWS) {
        for (row, values) in (first_row..rows).zip(panel.chunks_exact_mut(cols)) {
            matrix.dequantize_row(row, values);
        }
        let weights: [&[f32]; TILE_ROWS] = from_fn(|row| &panel[row * cols..][..cols]);
        let mut store_sums = |index: usize, sums: [f32; TILE_ROWS]| {
            for (row, sum) in sums.into_iter().enumerate() {
                if first_row + row < rows {
                    out[index * rows + first_row + row] = sum;
                }
            }
        };
        let tiled = count - count % TILE_INPUTS;
        for first in (0..tiled).step_by(TILE_INPUTS) {
            let tile: [_; TILE_INPUTS] = dot_products(weights, from_fn(|index| input(first + index)));
            tile.into_iter().enumerate().for_each(|(index, sums)| store_sums(first + index, sums));
        }
        for index in tiled..count {
            store_sums(index, dot_products(weights, [input(index)])[0]);
        }
    }
    out
}
