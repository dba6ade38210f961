//! CRCs, with the deviations that shipped clients have.

use crate::layout::Algorithm;
use crc::{CRC_16_MODBUS, CRC_32_ISO_HDLC, Crc, Table};
use std::collections::BTreeMap;

static MODBUS: Crc<u16, Table<16>> = Crc::<u16, Table<16>>::new(&CRC_16_MODBUS);

#[derive(Clone, Debug)]
pub(crate) struct Checksum {
    algorithm: Algorithm,
    swap_bytes: bool,
    /// An altered table is no longer linear, so it has to be walked a byte at a time.
    altered: Option<Box<[u32; 256]>>,
}

impl Checksum {
    pub fn new(algorithm: Algorithm, swap_bytes: bool, overrides: &BTreeMap<u8, u32>) -> Self {
        let altered = (!overrides.is_empty()).then(|| {
            let mut table = Box::new(match algorithm {
                Algorithm::Crc16Modbus => MODBUS.table()[0].map(u32::from),
                Algorithm::Crc32 => Crc::<u32>::new(&CRC_32_ISO_HDLC).table()[0],
            });
            overrides.iter().for_each(|(&index, &entry)| table[usize::from(index)] = entry);
            table
        });
        Self { algorithm, swap_bytes, altered }
    }

    pub fn of(&self, bytes: &[u8]) -> u64 {
        let walk = |table: &[u32; 256], initial: u32| {
            bytes
                .iter()
                .fold(initial, |crc, byte| (crc >> 8) ^ table[usize::from(crc as u8 ^ byte)])
        };
        let crc = match (self.algorithm, &self.altered) {
            (Algorithm::Crc16Modbus, None) => MODBUS.checksum(bytes).into(),
            (Algorithm::Crc16Modbus, Some(table)) => walk(table, 0xffff),
            (Algorithm::Crc32, None) => crc32fast::hash(bytes),
            (Algorithm::Crc32, Some(table)) => !walk(table, !0),
        };
        let unused_bits = 32 - 8 * u32::from(self.algorithm.size());
        if self.swap_bytes { crc.swap_bytes() >> unused_bits } else { crc }.into()
    }
}
