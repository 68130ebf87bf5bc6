import type { ReactiveControllerHost } from 'lit';

export class Observable {
  private listeners = new Set<() => void>();

  /** Returns a function that unsubscribes `listener`. */
  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Re-renders `host` on each change while it is connected. */
  bindHost(host: ReactiveControllerHost): this {
    let unsubscribe: (() => void) | undefined;
    const hostConnected = (): void => {
      unsubscribe = this.subscribe(() => host.requestUpdate());
      host.requestUpdate();
    };
    host.addController({ hostConnected, hostDisconnected: () => unsubscribe?.() });
    return this;
  }

  notify(): void {
    this.listeners.forEach(listener => listener());
  }
}
