import { session } from './session';

// UI state of this browser tab, keyed by user. It stores ids, and never message content.
const buildKey = (name: string): string => `ai:${session.caller}:${name}`;

export function loadState<T>(name: string): T | undefined {
  try {
    return JSON.parse(sessionStorage.getItem(buildKey(name)) ?? 'null') ?? undefined;
  } catch {
    return undefined;
  }
}

export function saveState(name: string, value: unknown): void {
  try {
    sessionStorage.setItem(buildKey(name), JSON.stringify(value ?? null));
  } catch {
    // Storage can be disabled or full. The conversations are still stored on the server.
  }
}
