import { sendRequest, settings } from './api';

const INITIAL_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 30_000;

/**
 * Calls `onData` with the `data` of each server-sent event. It reads only what this server writes (LF line endings),
 * because a general parser would take the entry bundle over its size budget.
 */
async function readEventData({ body }: Response, onData: (data: string) => void): Promise<void> {
  let partialEvent = '';
  const write = (chunk: string): void => {
    const events = (partialEvent + chunk).split('\n\n');
    partialEvent = events.pop() ?? '';
    for (const event of events) {
      const dataLines = event.split('\n').filter(line => line.startsWith('data:'));
      if (dataLines.length) onData(dataLines.map(line => line.slice('data:'.length)).join('\n'));
    }
  };
  await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }));
}

/** Dispatches the user's action events on `document`. It uses `fetch` because `EventSource` cannot send the host's headers. */
export async function streamActionEvents(signal: AbortSignal): Promise<void> {
  for (let backoffMs = INITIAL_BACKOFF_MS; !signal.aborted; backoffMs = Math.min(2 * backoffMs, MAX_BACKOFF_MS)) {
    try {
      await readEventData(await sendRequest(`${settings.api}/events`, { signal }), data => {
        const event = JSON.parse(data) as { type: string };
        document.dispatchEvent(new CustomEvent(event.type === 'resync' ? 'ai-resync' : 'ai-action', { detail: event, bubbles: true }));
        backoffMs = INITIAL_BACKOFF_MS;
      });
    } catch {
      // The next stream starts with `resync`, so listeners reload whatever they missed.
    }
    await new Promise(resolve => setTimeout(resolve, backoffMs));
  }
}
