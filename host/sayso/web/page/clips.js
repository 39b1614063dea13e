// Decoding, cutting and playback of clips. A clip is { samples: Int16Array, rate }.
import { encodeWav } from "sayso/formats.js";

const MAX_FILE_MEGABYTES = 200;
const MAX_FILE_MINUTES = 30;
const MARGIN_SECONDS = 0.3;
const player = new Audio();

/** Rounds floats to 16 bits, with `positiveScale` as the full scale of the positive ones. */
export function toSamples(signal, positiveScale = 32768) {
  const samples = new Int16Array(signal.length);
  for (let index = 0; index < signal.length; index++) {
    const value = Math.round(signal[index] * (signal[index] > 0 ? positiveScale : 32768));
    samples[index] = Math.max(-32768, Math.min(32767, value));
  }
  return samples;
}

/** Returns `start` to `end` seconds with margins, from a `clip` that begins at `firstSample`. */
export function cutClip({ samples, rate }, { start, end }, firstSample = 0) {
  const toIndex = (seconds) => Math.max(0, Math.round(seconds * rate) - firstSample);
  return {
    samples: samples.slice(toIndex(start - MARGIN_SECONDS), toIndex(end + MARGIN_SECONDS)),
    rate,
  };
}

/** Returns the duration of `file` in seconds, or 0 if its header does not state it. */
function readDuration(file) {
  return new Promise((resolve) => {
    const probe = new Audio(URL.createObjectURL(file));
    probe.preload = "metadata";
    probe.onloadedmetadata = probe.onerror = () => {
      resolve(Number.isFinite(probe.duration) ? probe.duration : 0);
      URL.revokeObjectURL(probe.src);
    };
  });
}

/** Returns `file` as a mono clip at `rate` Hz. The message of a thrown Error gives the cause. */
export async function decodeFile(file, rate) {
  if (file.size > MAX_FILE_MEGABYTES * 1e6 || (await readDuration(file)) > 60 * MAX_FILE_MINUTES) {
    throw new Error(`the limits are ${MAX_FILE_MEGABYTES} MB and ${MAX_FILE_MINUTES} minutes`);
  }
  const context = new OfflineAudioContext(1, 1, rate);
  const decoded = await context.decodeAudioData(await file.arrayBuffer()).catch(() => {
    throw new Error("it is corrupt, or not audio that this browser can decode");
  });
  const signal = decoded.getChannelData(0);
  for (let channel = 1; channel < decoded.numberOfChannels; channel++) {
    decoded.getChannelData(channel).forEach((value, index) => (signal[index] += value));
  }
  if (decoded.numberOfChannels > 1) {
    signal.forEach((value, index) => (signal[index] = value / decoded.numberOfChannels));
  }
  // Decoders divide positive samples by 32767 or 32768. The exact samples need the same factor.
  const fullScale = encodeWav({ samples: new Int16Array(64).fill(32767), rate });
  const [peak] = (await context.decodeAudioData(fullScale.buffer)).getChannelData(0);
  return { samples: toSamples(signal, 32767 / peak), rate };
}

export function playClip(clip) {
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(new Blob([encodeWav(clip)], { type: "audio/wav" }));
  // The next call aborts a playback that has not started.
  player.play().catch((error) => error.name === "AbortError" || reportError(error));
}
