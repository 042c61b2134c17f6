//! Ten frames of two compute passes and a render pass. The host prepares each frame while the device
//! has nothing to do, and `tau report` says so. An argument makes the passes so many times as long.
//!
//! ```sh
//! cargo build --example passes --features tau/enable && tau run target/debug/examples/passes
//! ```

use std::time::{Duration, Instant};

use tau::tau_profile;
use tau_wgpu::{Encoder, Profiler};

const FRAMES: usize = 10;
const CELLS: u32 = 1 << 14;

const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;

@compute @workgroup_size(64)
fn stir(@builtin(global_invocation_id) id: vec3<u32>) {
    var value = cells[id.x] + id.x;
    for (var round = 0u; round < 300u; round++) {
        value = (value ^ (value >> 7u)) * 1664525u + round;
    }
    cells[id.x] = value;
}";

struct Scene {
    pipeline: wgpu::ComputePipeline,
    cells: wgpu::BindGroup,
    screen: wgpu::TextureView,
    scale: u32,
}

impl Scene {
    fn new(device: &wgpu::Device) -> Self {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 4 * u64::from(CELLS),
            usage: wgpu::BufferUsages::STORAGE,
            mapped_at_creation: false,
        });
        let cells = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }],
        });
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: 64, height: 64, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let scale = std::env::args().nth(1).map_or(1, |it| it.parse().expect("a number"));
        Self { pipeline, cells, screen: texture.create_view(&Default::default()), scale }
    }
}

#[tau_profile]
fn prepare() {
    let began = Instant::now();
    while began.elapsed() < Duration::from_millis(20) {}
}

#[tau_profile]
fn simulate(scene: &Scene, encoder: &mut Encoder) {
    for (label, dispatches) in [("light", 1), ("heavy", 8)] {
        let descriptor = wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes: None };
        let mut pass = encoder.begin_compute_pass(&descriptor);
        pass.set_pipeline(&scene.pipeline);
        pass.set_bind_group(0, &scene.cells, &[]);
        (0..dispatches * scene.scale).for_each(|_| pass.dispatch_workgroups(CELLS / 64, 1, 1));
    }
}

#[tau_profile]
fn draw(scene: &Scene, encoder: &mut Encoder) {
    let (view, ops) = (&scene.screen, wgpu::Operations::default());
    let screen =
        wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some("clear"),
        color_attachments: &[Some(screen)],
        ..Default::default()
    });
}

#[tau_profile]
fn frame(scene: &Scene, profiler: &Profiler) {
    prepare();
    let mut encoder = profiler.create_command_encoder(&Default::default());
    simulate(scene, &mut encoder);
    draw(scene, &mut encoder);
    profiler.submit([encoder]);
    profiler.wait().expect("the device finishes");
}

fn main() {
    tau::init();
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter =
        pollster::block_on(instance.request_adapter(&Default::default())).expect("a device");
    let required_features = tau_wgpu::features(&adapter);
    let wanted = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&wanted)).expect("a device");
    let (scene, profiler) = (Scene::new(&device), Profiler::new(&device, &queue));
    (0..FRAMES).for_each(|_| frame(&scene, &profiler));
    println!("{FRAMES} frames on {}", adapter.get_info().name);
}
