//! What the program has printed.

/// How much of a run's output is kept. The end matters most, since a panic's message is there.
const KEPT: usize = 256 << 10;

/// The end of a stream of bytes.
#[derive(Default)]
pub struct Output {
    kept: Vec<u8>,
    /// How many bytes came before the kept ones.
    dropped: usize,
}

impl Output {
    /// How many bytes have been written.
    pub fn position(&self) -> usize {
        self.dropped + self.kept.len()
    }

    /// Where the byte at `position` is in [`Self::kept`]; 0 if it has been dropped.
    pub fn offset(&self, position: usize) -> usize {
        position.saturating_sub(self.dropped)
    }

    pub fn kept(&self) -> &[u8] {
        &self.kept
    }

    pub fn clear(&mut self) {
        self.kept.clear();
        self.dropped = 0;
    }

    pub fn append(&mut self, bytes: &[u8]) {
        let skipped = bytes.len().saturating_sub(KEPT);
        self.kept.extend_from_slice(&bytes[skipped..]);
        let excess = if self.kept.len() > 2 * KEPT { self.kept.len() - KEPT } else { 0 };
        self.kept.drain(..excess);
        self.dropped += skipped + excess;
    }
}
