//! SIMD loops. All arithmetic is IEEE 754 f32, so every engine gives bit-identical results.

use std::arch::wasm32::*;
use std::array::from_fn;

// Without the flag these loops would still build, and run over twenty times slower.
#[cfg(not(target_feature = "simd128"))]
compile_error!("simd128 is off: run cargo beside .cargo/config.toml, with RUSTFLAGS unset");

/// # Safety
/// `values` must have 16 bytes starting at `index`.
unsafe fn load<T>(values: &[T], index: usize) -> v128 {
    v128_load(values.as_ptr().add(index).cast())
}

/// # Safety
/// `values` must have four elements starting at `index`.
unsafe fn store(values: &mut [f32], index: usize, lanes: v128) {
    v128_store(values.as_mut_ptr().add(index).cast(), lanes);
}

fn add_product(sum: v128, a: v128, b: v128) -> v128 {
    f32x4_add(sum, f32x4_mul(a, b))
}

fn sum_lanes(lanes: v128) -> f32 {
    let halves = f32x4_add(lanes, i32x4_shuffle::<2, 3, 0, 1>(lanes, lanes));
    f32x4_extract_lane::<0>(halves) + f32x4_extract_lane::<1>(halves)
}

/// Converts 16 signed bytes to 16 floats.
fn widen(bytes: v128) -> [v128; 4] {
    let (low, high) = (i16x8_extend_low_i8x16(bytes), i16x8_extend_high_i8x16(bytes));
    [
        f32x4_convert_i32x4(i32x4_extend_low_i16x8(low)),
        f32x4_convert_i32x4(i32x4_extend_high_i16x8(low)),
        f32x4_convert_i32x4(i32x4_extend_low_i16x8(high)),
        f32x4_convert_i32x4(i32x4_extend_high_i16x8(high)),
    ]
}

/// The dot product of each row with each input. The sums stay in registers, and each load is reused.
pub fn dot_products<const ROWS: usize, const INPUTS: usize>(
    rows: [&[f32]; ROWS],
    inputs: [&[f32]; INPUTS],
) -> [[f32; ROWS]; INPUTS] {
    let cols = rows[0].len();
    assert!(rows.iter().chain(&inputs).all(|values| values.len() == cols));
    let mut sums = [[f32x4_splat(0.0); ROWS]; INPUTS];
    for index in (0..cols / 4).map(|step| step * 4) {
        // SAFETY: every slice has `cols` elements and `index + 4 <= cols`.
        let x: [v128; INPUTS] = from_fn(|input| unsafe { load(inputs[input], index) });
        for (row, weights) in rows.iter().enumerate() {
            let weights = unsafe { load(weights, index) };
            for input in 0..INPUTS {
                sums[input][row] = add_product(sums[input][row], weights, x[input]);
            }
        }
    }
    let mut totals = [[0.0; ROWS]; INPUTS];
    for input in 0..INPUTS {
        for row in 0..ROWS {
            totals[input][row] = sum_lanes(sums[input][row]);
        }
    }
    for index in cols / 4 * 4..cols {
        for input in 0..INPUTS {
            for row in 0..ROWS {
                totals[input][row] += rows[row][index] * inputs[input][index];
            }
        }
    }
    totals
}

/// The dot product of signed bytes with floats.
pub fn dot_q8(row: &[u8], input: &[f32]) -> f32 {
    let mut sums = [f32x4_splat(0.0); 4];
    for (bytes, x) in row.chunks_exact(16).zip(input.chunks_exact(16)) {
        // SAFETY: both chunks have 16 elements.
        let weights = widen(unsafe { load(bytes, 0) });
        sums = from_fn(|part| add_product(sums[part], weights[part], unsafe { load(x, part * 4) }));
    }
    let total = sum_lanes(f32x4_add(f32x4_add(sums[0], sums[1]), f32x4_add(sums[2], sums[3])));
    (row.len() / 16 * 16..row.len())
        .fold(total, |total, index| total + f32::from(row[index] as i8) * input[index])
}

pub fn dequantize_q8(row: &[u8], scale: f32, out: &mut [f32]) {
    for (value, &byte) in out.iter_mut().zip(row) {
        *value = f32::from(byte as i8) * scale;
    }
}

pub fn dequantize_q4(row: &[u8], scales: &[f32], out: &mut [f32]) {
    let block = out.len() / scales.len();
    for ((values, bytes), scale) in out.chunks_exact_mut(block).zip(row.chunks_exact(block / 2)).zip(scales) {
        for (pair, &byte) in values.chunks_exact_mut(2).zip(bytes) {
            pair[0] = f32::from((byte << 4) as i8 >> 4) * scale;
            pair[1] = f32::from(byte as i8 >> 4) * scale;
        }
    }
}

/// Sets `out` to the sum of the rows, each times its weight.
pub fn weighted_sum(weights: &[f32], rows: &[f32], out: &mut [f32]) {
    let cols = out.len();
    for index in (0..cols / 16).map(|step| step * 16) {
        let mut sums = [f32x4_splat(0.0); 4];
        for (&weight, row) in weights.iter().zip(rows.chunks_exact(cols)) {
            // SAFETY: `row` and `out` have `cols` elements and `index + 16 <= cols`.
            sums = from_fn(|part| {
                add_product(sums[part], f32x4_splat(weight), unsafe { load(row, index + part * 4) })
            });
        }
        for (part, sum) in sums.into_iter().enumerate() {
            unsafe { store(out, index + part * 4, sum) };
        }
    }
    for index in cols / 16 * 16..cols {
        out[index] =
            weights.iter().zip(rows.chunks_exact(cols)).map(|(weight, row)| weight * row[index]).sum();
    }
}

/// e^x as 2^n e^r, with a Taylor series for the small remainder r. Relative error about 1e-7.
fn exp(x: v128) -> v128 {
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    // Adding this rounds to an integer n and leaves n + 127 in the low bits.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    // Clamping prevents subnormal products later, which are slow.
    let x = f32x4_pmin(f32x4_pmax(x, f32x4_splat(-60.0)), f32x4_splat(60.0));
    let rounded = add_product(f32x4_splat(ROUNDER), x, f32x4_splat(std::f32::consts::LOG2_E));
    let n = f32x4_sub(rounded, f32x4_splat(ROUNDER));
    let r = add_product(add_product(x, n, f32x4_splat(-LN_2_HIGH)), n, f32x4_splat(-LN_2_LOW));
    let mut series = f32x4_splat(1.0 / 5040.0);
    for factorial in [720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        series = add_product(f32x4_splat(1.0 / factorial), series, r);
    }
    f32x4_mul(series, i32x4_shl(rounded, 23))
}

/// Applies `operation` to four values at a time. A partial last group is padded with `padding`.
fn map_lanes(values: &mut [f32], padding: f32, mut operation: impl FnMut(v128) -> v128) {
    let mut groups = values.chunks_exact_mut(4);
    // SAFETY: each group has four elements.
    let mut apply = |group: &mut [f32]| unsafe { store(group, 0, operation(load(group, 0))) };
    groups.by_ref().for_each(&mut apply);
    let remainder = groups.into_remainder();
    let mut padded: [f32; 4] = from_fn(|index| remainder.get(index).copied().unwrap_or(padding));
    apply(&mut padded);
    remainder.copy_from_slice(&padded[..remainder.len()]);
}

/// Replaces scores by the softmax of `scale` times the scores.
pub fn softmax(scores: &mut [f32], scale: f32) {
    let mut maxima = f32x4_splat(f32::MIN);
    map_lanes(scores, f32::MIN, |group| {
        maxima = f32x4_pmax(maxima, group);
        group
    });
    maxima = f32x4_pmax(maxima, i32x4_shuffle::<2, 3, 0, 1>(maxima, maxima));
    maxima = f32x4_pmax(maxima, i32x4_shuffle::<1, 0, 3, 2>(maxima, maxima));
    let mut sums = f32x4_splat(0.0);
    map_lanes(scores, f32::MIN, |group| {
        let weights = exp(f32x4_mul(f32x4_sub(group, maxima), f32x4_splat(scale)));
        sums = f32x4_add(sums, weights);
        weights
    });
    let reciprocal = 1.0 / sum_lanes(sums);
    scores.iter_mut().for_each(|weight| *weight *= reciprocal);
}

pub fn silu(values: &mut [f32]) {
    map_lanes(values, 0.0, |z| f32x4_div(z, f32x4_add(f32x4_splat(1.0), exp(f32x4_neg(z)))));
}
