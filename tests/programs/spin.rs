use std::collections::BTreeMap;

mod shop {
    #[inline(never)]
    pub fn tally<T: Ord + Copy>(items: &[T]) -> usize {
        let mut counts = super::BTreeMap::new();
        for item in items {
            *counts.entry(*item).or_insert(0) += 1;
        }
        counts.len()
    }
}

fn main() {
    let items: Vec<u64> = (0..2_000_000u64).map(|i| i.wrapping_mul(2654435761) % 50_000).collect();
    println!("{}", shop::tally(&items));
}
