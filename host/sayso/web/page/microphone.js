// Capture from the microphone, without the browser's speech processing, which a board lacks too.
import { toSamples } from "sayso/clips.js";

const MAX_RATE_HZ = 96000;
const PROCESSOR = `
registerProcessor("capture", class extends AudioWorkletProcessor {
  block = new Float32Array(128 * Math.round(sampleRate / 128 / 6));
  filled = 0;
  process([[samples]]) {
    if (samples) {
      this.block.set(samples, this.filled);
      this.filled = (this.filled + samples.length) % this.block.length;
      if (this.filled === 0) this.port.postMessage(this.block);
    }
    return true;
  }
});`;

const ADVICE = {
  NotAllowedError:
    "The browser blocked the microphone. Allow it in the site settings beside the address bar, " +
    "and in the system's privacy settings, then try again.",
  NotFoundError: "No microphone was found. Connect one and try again.",
  NotReadableError: "The microphone could not be opened. Close other programs that use it.",
};

async function createContext() {
  // Large buffers mean fewer wake-ups.
  const options = { latencyHint: "playback" };
  let context = new AudioContext(options);
  if (context.sampleRate > MAX_RATE_HZ) {
    context.close();
    context = new AudioContext({ ...options, sampleRate: 48000 });
  }
  // A local file has an opaque origin, from which a worklet cannot load a blob.
  await context.audioWorklet.addModule(
    location.protocol === "file:"
      ? `data:text/javascript,${encodeURIComponent(PROCESSOR)}`
      : URL.createObjectURL(new Blob([PROCESSOR], { type: "text/javascript" })),
  );
  return context;
}

/**
 * Returns { rate, close }, and then calls `onSamples` with about 6 blocks a second, and `onEnded`
 * if the device disappears. The message of a thrown Error says what to do.
 */
export async function openMicrophone(onSamples, onEnded) {
  if (!isSecureContext) {
    throw new Error("Browsers allow the microphone only on https:// pages and in local files.");
  }
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    throw new Error(ADVICE[error.name] ?? `The microphone failed: ${error.message}.`);
  });
  const [track] = stream.getTracks();
  const context = await createContext().catch((error) => {
    track.stop();
    throw new Error(`This browser cannot process audio: ${error.message}.`);
  });
  const options = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", options);
  const source = context.createMediaStreamSource(stream);
  source.connect(capture);
  capture.port.onmessage = (event) => onSamples(toSamples(event.data));
  track.onended = onEnded;
  context.resume();
  return {
    rate: context.sampleRate,
    close() {
      capture.port.onmessage = null;
      source.disconnect();
      track.stop();
      context.close();
    },
  };
}
