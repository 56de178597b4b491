//! `CudaGraph`.

use super::convert::stream_or_default;
use super::error::{Result, Throw, Thrown};
use super::handles;
use crate::queue::{Graph, Stream};
use jni::objects::{JClass, JObject};
use jni::sys::jlong;
use jni::{Env, NativeMethod, jni_sig, jni_str};

pub const NATIVES: &[NativeMethod] = &[
    native!(graph_record(stream: jlong, body: com.ibm.cuda.CudaGraph::Recording) -> jlong),
    native!(graph_launch(id: jlong, stream: jlong)),
    native!(graph_close(id: jlong)),
];

/// Running the body under this native frame keeps a virtual thread on its carrier.
fn graph_record(env: &mut Env, _: JClass, stream: jlong, body: JObject) -> Result<jlong> {
    let queues = handles::get::<Stream>(stream)?.queues;
    let run = || {
        env.call_method(&body, jni_str!("run"), jni_sig!(() -> void), &[])
            .map(drop)
            .map_err(Thrown::from)
    };
    Ok(handles::insert(Graph::record(queues, run)?))
}

fn graph_launch(_: &mut Env, _: JClass, id: jlong, stream: jlong) -> Result<()> {
    let graph = handles::get::<Graph>(id)?;
    Ok(graph.launch(&stream_or_default(stream, graph.queues.context)?)?)
}

fn graph_close(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::close(id, Graph::close)?)
}
