//! A GPU, through NVIDIA's driver.

use super::{nvrtc, work::Work};
use cudarc::{
    driver::{
        CudaContext, CudaEvent, CudaFunction, CudaGraph, CudaSlice, CudaStream, DevicePtrMut, DriverError,
        LaunchConfig, PushKernelArg,
        sys::{
            self, CUdevice_attribute as Attribute, CUevent_flags, CUgraphInstantiate_flags,
            CUstreamCaptureMode,
        },
    },
    nvrtc::Ptx,
};
use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
};
use warpbook::{Error, ErrorKind, Result};

/// CUDA 12.0, whose entry points we call.
const OLDEST_DRIVER: i32 = 12_000;

fn failed(error: DriverError) -> Error {
    let text = error.error_string().map_or("unknown error".into(), |text| text.to_string_lossy());
    Error::invalid(format!("{text} (CUDA error {})", error.0 as u32))
}

/// One kernel, and the threads to run it on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Call {
    pub kernel: String,
    pub block: [u32; 2],
    pub grid: [u32; 2],
}

/// A [`Work`] with its arrays on the device, as 32-bit words.
pub struct Loaded {
    pub work: Work,
    /// Recordings of so many launches of a call, on these arrays.
    graphs: HashMap<(Call, u32), CudaGraph>,
    inputs: [CudaSlice<u32>; 2],
    out: CudaSlice<u32>,
}

pub struct Gpu {
    context: Arc<CudaContext>,
    stream: Arc<CudaStream>,
    events: [CudaEvent; 2],
    /// Each with its registers and shared bytes.
    functions: HashMap<String, (CudaFunction, [i32; 2])>,
    pub name: String,
    /// As `8.6`.
    pub capability: String,
    /// The newest CUDA that the driver runs, as `12.4`.
    pub driver: String,
    pub memory_bytes: usize,
}

impl Gpu {
    /// An error of kind `Unavailable` if there is no such GPU.
    pub fn open(number: usize) -> Result<Self> {
        let absent = |why: String| {
            Error::new(ErrorKind::Unavailable, format!("there is no NVIDIA GPU to use: {why}"))
                .fix("the cpu-gemm and cpu-ceilings suites need none")
        };
        let mut version = 0;
        // SAFETY: the driver is called only if it loads, and writes one integer.
        if unsafe { !sys::is_culib_present() || sys::cuDriverGetVersion(&mut version).result().is_err() } {
            return Err(absent("the CUDA driver is not installed".into()));
        }
        let driver = format!("{}.{}", version / 1000, version % 1000 / 10);
        if version < OLDEST_DRIVER {
            return Err(absent(format!("the driver is for CUDA {driver}, and 12.0 or later is needed")));
        }
        let count = CudaContext::device_count().map_err(|error| absent(failed(error).to_string()))?;
        if number >= count as usize {
            return Err(absent(format!(
                "GPU {number} was asked for, and the driver lists {count}, numbered from 0"
            )));
        }
        let open = || {
            let context = CudaContext::new(number)?;
            // SAFETY: there is one stream, so nothing needs ordering across streams.
            unsafe { context.disable_event_tracking() };
            let event = || context.new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
            let (major, minor) = context.compute_capability()?;
            Ok(Self {
                stream: context.new_stream()?,
                events: [event()?, event()?],
                functions: HashMap::new(),
                name: context.name()?,
                capability: format!("{major}.{minor}"),
                driver,
                memory_bytes: context.total_mem()?,
                context,
            })
        };
        open().map_err(|error| failed(error).at(format!("GPU {number}")))
    }

    pub fn attribute(&self, attribute: Attribute) -> Result<u32> {
        self.context.attribute(attribute).map(|value| value as u32).map_err(failed)
    }

    pub fn sm_count(&self) -> Result<u32> {
        self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
    }

    /// Compiles and loads the kernels.
    pub fn with_kernels(mut self, with_gemm: bool) -> Result<Self> {
        for program in nvrtc::programs(&format!("sm_{}", self.capability.replace('.', "")), with_gemm)? {
            let module = self.context.load_module(Ptx::from_binary(program.cubin)).map_err(|error| {
                failed(error)
                    .at("loading the kernels")
                    .fix("use an NVRTC of the same major version as the driver")
            })?;
            for name in program.kernels {
                let function = module.load_function(&name).map_err(|error| failed(error).at(&name))?;
                let resources =
                    [function.num_regs().map_err(failed)?, function.shared_size_bytes().map_err(failed)?];
                self.functions.insert(name, (function, resources));
            }
        }
        Ok(self)
    }

    /// A kernel's registers per thread, and its shared bytes per block.
    pub fn resources(&self, kernel: &str) -> [i32; 2] {
        self.functions[kernel].1
    }

    pub fn load(&self, work: Work) -> Result<Loaded> {
        let upload = |values: &[i32]| {
            // An unused input is one word, because nothing cannot be allocated.
            let words = values.iter().map(|&it| work.encode(it)).chain(values.is_empty().then_some(0));
            let words = Vec::from_iter(words);
            self.stream
                .clone_htod(&words)
                .and_then(|slice| self.stream.synchronize().map(|()| slice))
                .map_err(failed)
        };
        let inputs = [upload(&work.a)?, upload(&work.b)?];
        let out = self.stream.alloc_zeros(work.len()).map_err(failed)?;
        Ok(Loaded { work, graphs: HashMap::new(), inputs, out })
    }

    /// The seconds for one launch, from events either side of some that run back to back. Several are
    /// replayed as a graph: a host takes microseconds to issue one, and a short kernel would show only that.
    pub fn time(&self, loaded: &mut Loaded, call: &Call, launches: u32) -> Result<f64> {
        let Loaded { work, graphs, inputs: [a, b], out } = loaded;
        let [m, n, k] = work.sizes.map(|size| size as i32);
        let [grid_dim, block_dim] = [call.grid, call.block].map(|[x, y]| (x, y, 1));
        let mut arguments = self.stream.launch_builder(&self.functions[&call.kernel].0);
        arguments.arg(&*a).arg(&*b).arg(out).arg(&m).arg(&n).arg(&k);
        // SAFETY: every kernel has this signature, and stays within arrays of the sizes in `work`.
        let mut launch = || {
            unsafe { arguments.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 }) }.map(drop)
        };
        let seconds = if launches == 1 {
            self.seconds(launch)
        } else {
            let graph = match graphs.entry((call.clone(), launches)) {
                Entry::Occupied(graph) => graph.into_mut(),
                Entry::Vacant(place) => {
                    place.insert(self.capture(|| (0..launches).try_for_each(|_| launch()))?)
                }
            };
            self.seconds(|| graph.launch())
        };
        Ok((seconds.map_err(failed)? / f64::from(launches)).max(1e-9))
    }

    fn seconds(&self, enqueue: impl FnOnce() -> Result<(), DriverError>) -> Result<f64, DriverError> {
        let [start, end] = &self.events;
        start.record(&self.stream)?;
        enqueue()?;
        end.record(&self.stream)?;
        // This waits for the kernels, so it also reports their faults.
        Ok(f64::from(start.elapsed_ms(end)?) / 1e3)
    }

    /// Records what `enqueue` launches, and runs none of it.
    fn capture(&self, enqueue: impl FnOnce() -> Result<(), DriverError>) -> Result<CudaGraph> {
        self.stream
            .begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
            .map_err(failed)?;
        // The capture must end even if a launch is refused, or the stream would stay unusable.
        let (enqueued, graph) = (enqueue(), self.stream.end_capture(CUgraphInstantiate_flags(0)));
        let graph = enqueued.and(graph).map_err(failed)?;
        let graph = graph.ok_or_else(|| Error::invalid("the driver recorded no launches"))?;
        graph.upload().map(|()| graph).map_err(failed)
    }

    /// Runs once on a reset output, and checks what that leaves there.
    pub fn verify(&self, loaded: &mut Loaded, call: &Call) -> Result<f64> {
        let (start, len) = (loaded.work.start(), loaded.out.len());
        let (out, guard) = loaded.out.device_ptr_mut(&self.stream);
        // SAFETY: `out` holds `len` words.
        unsafe { sys::cuMemsetD32Async(out, start, len, self.stream.cu_stream()) }
            .result()
            .map_err(failed)?;
        drop(guard);
        let seconds = self.time(loaded, call, 1)?;
        let words = self.stream.clone_dtoh(&loaded.out).map_err(failed)?;
        self.stream.synchronize().map_err(failed)?;
        loaded.work.check(&words).map(|()| seconds)
    }
}
