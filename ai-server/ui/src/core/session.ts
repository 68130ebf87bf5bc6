import { ApiError, callAdminApi, callApi, sendRequest, settings } from './api';
import { streamActionEvents } from './events';
import { Observable } from './observable';
import type { Agent } from './types';

/** The signed-in user and their agents. Views are keyed by `caller`, so they are discarded when the user changes. */
class Session extends Observable {
  /** `undefined` before the first response, and empty if signed out. */
  caller?: string;
  agents: Agent[] = [];
  isConfigured = false;
  isAdmin = false;
  private refreshCount = 0;
  private eventStream?: AbortController;

  constructor() {
    super();
    // Deferred, so that the host's module can call `configure` first.
    const scheduleFirstRefresh = (): void => void setTimeout(() => this.refreshCount || this.refresh());
    if (document.readyState === 'complete') scheduleFirstRefresh();
    else addEventListener('load', scheduleFirstRefresh);
    addEventListener('DOMContentLoaded', scheduleFirstRefresh);
    addEventListener('focus', () => this.refresh());
    document.addEventListener('visibilitychange', () => (document.hidden ? this.reconnectEventStream() : this.refresh()));
  }

  async refresh(): Promise<void> {
    const refreshId = ++this.refreshCount;
    let update: Partial<Session>;
    try {
      const healthResponse = await sendRequest(`${settings.api}/health`);
      const { configured } = (await healthResponse.json()) as { configured: boolean };
      const { agents } = await callApi<{ agents: Agent[] }>('/agents');
      const isAdmin = !configured && (await callAdminApi('/providers').then(() => true, () => false));
      update = { caller: healthResponse.headers.get('ai-caller') ?? 'unnamed', agents, isConfigured: configured, isAdmin };
    } catch (error) {
      // During an outage the previous state is kept, so that the user loses no visible content or draft.
      const isOutage = error instanceof ApiError && ([0, 408, 429].includes(error.status) || error.status >= 500);
      update = isOutage && this.caller ? {} : { caller: '', agents: [] };
    }
    if (refreshId !== this.refreshCount) return;
    const hasCallerChanged = 'caller' in update && update.caller !== this.caller;
    Object.assign(this, update);
    if (hasCallerChanged || !this.eventStream) this.reconnectEventStream();
    this.notify();
  }

  /** Not called when a sign-in expires and the same user signs in again, so that their draft is kept. */
  onUserChange(listener: () => void): void {
    let lastCaller = this.caller;
    this.subscribe(() => {
      if (this.caller && this.caller !== lastCaller) listener();
      lastCaller = this.caller || lastCaller;
    });
  }

  /** Whether the same user is still signed in. Another tab may have changed the cookie. */
  async isSameUser(): Promise<boolean> {
    const caller = this.caller;
    const currentCaller = await sendRequest(`${settings.api}/health`)
      .then(response => response.headers.get('ai-caller') ?? caller, () => caller);
    if (currentCaller !== caller) await this.refresh();
    return currentCaller === caller;
  }

  /** A hidden page closes its event stream, because a browser opens at most six HTTP/1 connections per host. */
  private reconnectEventStream(): void {
    this.eventStream?.abort();
    this.eventStream = this.caller && !document.hidden ? new AbortController() : undefined;
    if (this.eventStream) void streamActionEvents(this.eventStream.signal);
  }
}

export const session = new Session();
