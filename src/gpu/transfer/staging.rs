//! The pinned memory that copies pass through: made on first need, and 128 MiB at most.

use crate::gpu::pinned;
use parking_lot::Mutex;
use smallvec::SmallVec;

/// For small copies, which keep theirs while they wait for the default stream.
pub static SLOTS: Pool = Pool::new(64 << 10, 64);
/// For pipelines.
pub static CHUNKS: Pool = Pool::new(4 << 20, 31);

pub struct Pool {
    pub size: usize,
    capacity: usize,
    stock: Mutex<Stock>,
}

struct Stock {
    idle: Vec<usize>,
    lent: usize,
}

/// The sole use of some of a pool's buffers.
pub struct Lease {
    pool: &'static Pool,
    pub addresses: SmallVec<[usize; 8]>,
}

impl Pool {
    const fn new(size: usize, capacity: usize) -> Self {
        Self {
            size,
            capacity,
            stock: Mutex::new(Stock {
                idle: Vec::new(),
                lent: 0,
            }),
        }
    }

    /// Lends up to `wanted` buffers, or none, and never waits for another copy.
    /// Runs inside [`Device::enter`](crate::gpu::device::Device::enter).
    pub fn lease(&'static self, wanted: usize) -> Option<Lease> {
        let mut stock = self.stock.lock();
        // Taking a share of what is left keeps some for later callers.
        let granted = wanted.min((self.capacity - stock.lent).div_ceil(4));
        stock.lent += granted;
        let kept = stock.idle.len().saturating_sub(granted);
        let mut addresses: SmallVec<_> = stock.idle.drain(kept..).collect();
        drop(stock);
        while addresses.len() < granted {
            match pinned::pin(self.size) {
                Ok(address) => addresses.push(address),
                Err(_) => {
                    self.stock.lock().lent -= granted - addresses.len();
                    break;
                }
            }
        }
        (!addresses.is_empty()).then(|| Lease {
            pool: self,
            addresses,
        })
    }
}

impl Lease {
    pub fn first(&mut self) -> &mut [u8] {
        // SAFETY: the buffer has this size, is mapped and never freed, and is this lease's alone.
        unsafe { std::slice::from_raw_parts_mut(self.addresses[0] as *mut u8, self.pool.size) }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut stock = self.pool.stock.lock();
        stock.lent -= self.addresses.len();
        stock.idle.extend_from_slice(&self.addresses);
    }
}
