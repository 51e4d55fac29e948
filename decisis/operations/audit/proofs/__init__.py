"""Each hash chain as a Merkle tree, and the proofs that an outsider can check (docs/proofs.md)."""
