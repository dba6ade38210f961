//! Byte queues that hold memory only while they hold bytes.

/// A queue of bytes that is always contiguous.
#[derive(Debug, Default)]
pub(crate) struct Queue {
    bytes: Vec<u8>,
    head: usize,
}

impl Queue {
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() - self.head
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.head..]
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.head..]
    }

    /// The vector to append to.
    #[inline]
    pub fn tail(&mut self, pool: &mut Pool) -> &mut Vec<u8> {
        // Compacting then moves no more bytes than were consumed, so the cost stays linear.
        if self.head >= self.len() {
            self.make_room(pool);
        }
        &mut self.bytes
    }

    #[inline(never)]
    fn make_room(&mut self, pool: &mut Pool) {
        if self.bytes.capacity() == 0 {
            self.bytes = pool.take();
        }
        self.compact();
    }

    /// Consumes `len` bytes from the front.
    #[inline]
    pub fn advance(&mut self, len: usize) -> &[u8] {
        self.head += len;
        &self.bytes[self.head - len..self.head]
    }

    pub fn truncate(&mut self, len: usize) {
        self.bytes.truncate(self.head + len);
    }

    /// Hands the memory back if there is nothing left in it.
    #[inline]
    pub fn recycle(&mut self, pool: &mut Pool) {
        if self.is_empty() && self.bytes.capacity() > 0 {
            pool.give(std::mem::take(self).bytes);
        }
    }

    /// Frees memory that a burst left behind.
    pub fn shrink(&mut self) {
        if self.bytes.capacity() / 4 > self.len() {
            self.compact();
            self.bytes.shrink_to_fit();
        }
    }

    fn compact(&mut self) {
        self.bytes.drain(..self.head);
        self.head = 0;
    }
}

/// Spare vectors, the most recently used first, as it is still in the cache.
#[derive(Debug, Default)]
pub(crate) struct Pool {
    spare: Vec<Vec<u8>>,
    capacity: usize,
    /// How many large vectors have come back nearly unused.
    wasted: u32,
}

impl Pool {
    /// Room for a few of the largest messages under the default limit.
    const MAX_CAPACITY: usize = 8 << 20;
    const MAX_VECTORS: usize = 1024;
    const LARGE: usize = 8 * 1024;
    /// Sessions that wait for acks pass vectors round for ever, so those that a burst has enlarged
    /// must die out. Not at once, since an ack between two large messages would then cost their vector.
    const DROP_ONE_WASTED_IN: u32 = 8;

    #[inline]
    pub fn take(&mut self) -> Vec<u8> {
        let vector = self.spare.pop().unwrap_or_default();
        self.capacity -= vector.capacity();
        vector
    }

    #[inline]
    pub fn give(&mut self, mut vector: Vec<u8>) {
        if vector.capacity() > Self::LARGE && vector.len() < vector.capacity() / 8 {
            self.wasted = (self.wasted + 1) % Self::DROP_ONE_WASTED_IN;
            if self.wasted == 0 {
                return;
            }
        }
        let capacity = self.capacity + vector.capacity();
        if capacity <= Self::MAX_CAPACITY && self.spare.len() < Self::MAX_VECTORS {
            vector.clear();
            self.capacity = capacity;
            self.spare.push(vector);
        }
    }
}
