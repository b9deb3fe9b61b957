//! A network's weights by name, and as safetensors.

use super::{Matrix, cells, uniform};
use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors, tensor::View};
use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};
use warpbook::{Error, Result};

pub type Matrices = BTreeMap<String, Matrix>;

/// Cloning shares the values until one is changed.
#[derive(Clone, Default)]
pub struct Weights(BTreeMap<String, (Arc<Matrix>, bool)>);

impl Weights {
    pub fn get(&self, name: &str) -> Option<(&Arc<Matrix>, bool)> {
        self.0.get(name).map(|(value, is_trained)| (value, *is_trained))
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Matrix> {
        self.0.get_mut(name).map(|weight| Arc::make_mut(&mut weight.0))
    }

    pub fn insert(&mut self, name: String, value: Matrix) {
        self.0.insert(name, (Arc::new(value), true));
    }

    /// Inserts draws from between `-limit` and `limit`.
    pub fn insert_random(&mut self, name: String, shape: (usize, usize), limit: f32, random: &mut u64) {
        self.insert(name, Matrix::from_shape_simple_fn(shape, || limit * (2.0 * uniform(random) - 1.0)));
    }

    pub fn remove(&mut self, name: &str) -> Option<Arc<Matrix>> {
        self.0.remove(name).map(|weight| weight.0)
    }

    pub fn set_trained(&mut self, is_trained: bool) {
        self.0.values_mut().for_each(|weight| weight.1 = is_trained);
    }

    pub fn all(&self) -> impl Iterator<Item = (&String, &Matrix)> {
        self.0.iter().map(|(name, weight)| (name, &*weight.0))
    }

    pub fn trained(&self) -> impl Iterator<Item = (&String, &Matrix)> {
        self.0.iter().filter(|(_, weight)| weight.1).map(|(name, weight)| (name, &*weight.0))
    }
}

struct Stored<'m>(&'m Matrix);

impl View for Stored<'_> {
    fn dtype(&self) -> Dtype {
        Dtype::F32
    }

    /// One row is a vector, as other programs expect of a bias or a gain.
    fn shape(&self) -> &[usize] {
        &self.0.shape()[usize::from(self.0.nrows() == 1)..]
    }

    fn data(&self) -> Cow<'_, [u8]> {
        cells(self.0).iter().flat_map(|value| value.to_le_bytes()).collect()
    }

    fn data_len(&self) -> usize {
        self.0.len() * size_of::<f32>()
    }
}

/// A safetensors file, with one entry of metadata.
pub fn encode<'m>(
    matrices: impl Iterator<Item = (String, &'m Matrix)>,
    (key, note): (&str, String),
) -> Result<Vec<u8>> {
    let (stored, notes) =
        (matrices.map(|(name, matrix)| (name, Stored(matrix))), HashMap::from([(key.into(), note)]));
    safetensors::serialize(stored, &Some(notes)).map_err(Error::invalid)
}

/// The matrices and the metadata in a safetensors file. The error is the cause alone.
pub fn decode(bytes: &[u8]) -> Result<(Matrices, HashMap<String, String>), String> {
    let damaged = |cause| format!("it is not a whole safetensors file ({cause})");
    let notes = SafeTensors::read_metadata(bytes).map_err(damaged)?.1.metadata().clone();
    let mut matrices = Matrices::new();
    for (name, tensor) in SafeTensors::deserialize(bytes).map_err(damaged)?.iter() {
        let pairs = tensor.data().as_chunks().0.iter();
        let values: Vec<f32> = match tensor.dtype() {
            Dtype::F32 => tensor.data().as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)).collect(),
            Dtype::F16 => pairs.map(|&it| f16::from_le_bytes(it).to_f32()).collect(),
            Dtype::BF16 => pairs.map(|&it| bf16::from_le_bytes(it).to_f32()).collect(),
            other => {
                return Err(format!("{name} is of type {other:?}, and only F32, F16 and BF16 can be read"));
            }
        };
        let width = tensor.shape().last().map_or(1, |&width| width.max(1));
        let matrix = Matrix::from_shape_vec((values.len() / width, width), values);
        matrices.insert(name.into(), matrix.map_err(|cause| format!("{name}: {cause}"))?);
    }
    Ok((matrices, notes.unwrap_or_default()))
}
