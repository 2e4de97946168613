//! The uploads that have been received and are yet to be stored. A deadline waits for them.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::runtime::now_ms;

/// The time of each open receipt.
#[derive(Clone, Default)]
pub(crate) struct Receipts(Arc<Mutex<Vec<u64>>>);

/// Is kept from an upload's last byte until the upload is stored or refused.
pub(super) struct Receipt {
    pub(super) received_ms: u64,
    receipts: Receipts,
}

impl Receipts {
    pub(super) fn issue(&self) -> Receipt {
        let mut open = self.0.lock();
        let received_ms = now_ms();
        open.push(received_ms);
        Receipt { received_ms, receipts: self.clone() }
    }

    /// Every upload that was received before this time has been stored or refused.
    pub(super) fn stored_until_ms(&self) -> u64 {
        self.0.lock().iter().copied().fold(now_ms(), u64::min)
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        let mut open = self.receipts.0.lock();
        if let Some(place) = open.iter().position(|&time| time == self.received_ms) {
            open.swap_remove(place);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn time_stands_still_at_the_oldest_open_receipt() {
        crate::runtime::simulate_wall_clock();
        let receipts = Receipts::default();
        let oldest = receipts.issue();
        let received_ms = oldest.received_ms;
        tokio::time::advance(std::time::Duration::from_secs(1)).await;
        drop(receipts.issue());
        assert_eq!(receipts.stored_until_ms(), received_ms);
        drop(oldest);
        assert!(receipts.stored_until_ms() > received_ms);
    }
}
