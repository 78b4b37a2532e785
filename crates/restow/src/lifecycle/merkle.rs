//! One digest for a whole store.

use rayon::prelude::*;

use super::Digest;

/// The RFC 6962 Merkle tree hash over files, which must be sorted by the bytes of their paths.
///
/// A leaf's data is the path, a zero byte and the file's SHA-256 digest.
pub(crate) fn merkle_root<P: AsRef<str> + Sync>(files: &[(P, Digest)]) -> Digest {
    let leaf = |(path, digest): &(P, Digest)| Digest::of_parts(&[&[0], path.as_ref().as_bytes(), &[0], &digest.0]);
    let mut level: Vec<Digest> = files.par_iter().with_min_len(4096).map(leaf).collect();
    // Pairing from the left and lifting an odd node gives the RFC's split at the largest power of two.
    while level.len() > 1 {
        let (pairs, odd) = level.as_chunks::<2>();
        let parents = pairs.iter().map(|[left, right]| Digest::of_parts(&[&[1], &left.0, &right.0]));
        level = parents.chain(odd.iter().copied()).collect();
    }
    level.pop().unwrap_or_else(|| Digest::of(b""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn as_the_rfc_defines_it(files: &[(String, Digest)]) -> Digest {
        match files {
            [] => Digest::of(b""),
            [(path, digest)] => Digest::of(&[b"\0", path.as_bytes(), b"\0", &digest.0].concat()),
            _ => {
                let (left, right) = files.split_at(files.len().next_power_of_two() / 2);
                Digest::of(&[&[1][..], &as_the_rfc_defines_it(left).0, &as_the_rfc_defines_it(right).0].concat())
            }
        }
    }

    #[test]
    fn agrees_with_the_recursive_definition() {
        for count in 0..40 {
            let files: Vec<_> = (0..count).map(|n| (format!("{n:02}.md"), Digest::of(&[n]))).collect();
            assert_eq!(merkle_root(&files), as_the_rfc_defines_it(&files), "{count} files");
        }
    }
}
