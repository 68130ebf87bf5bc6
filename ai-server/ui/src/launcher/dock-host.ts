import { type CSSResultGroup, type PropertyValues, css, html, nothing } from 'lit';
import { property } from 'lit/decorators/property.js';
import { state } from 'lit/decorators/state.js';
import { keyed } from 'lit/directives/keyed.js';
import { getLinkedActionId } from '../core/action-link';
import { ThemedElement } from '../core/element';
import { loadState, saveState } from '../core/session-storage';

export interface DockState {
  view: 'chat' | 'approvals' | 'settings';
  agent?: string;
}

export const dockHosts = new Set<DockHost>();

/** A button that opens a dialog, which opens the dock. A page has at most one open dock. */
export abstract class DockHost extends ThemedElement {
  @property({ attribute: 'page-context' }) pageContext: unknown;
  /** The agent that this element offers, which the launcher then omits. */
  agent?: string;
  @state() protected dockState?: DockState;
  private listenerController = new AbortController();
  private caller?: string;
  private isRestored = true;

  /** The handler for each letter pressed with Cmd or Ctrl. */
  protected abstract get shortcuts(): Record<string, () => unknown>;
  protected abstract showDialog(): void;

  override connectedCallback(): void {
    super.connectedCallback();
    dockHosts.add(this);
    this.session.notify();
    this.listenerController = new AbortController();
    addEventListener('keydown', event => {
      const handler = (event.metaKey || event.ctrlKey) && !event.shiftKey && !event.altKey && this.shortcuts[event.key.toLowerCase()];
      if (!handler) return;
      event.preventDefault();
      dockHosts.forEach(dockHost => dockHost.dialog?.close());
      handler();
    }, { signal: this.listenerController.signal });
    addEventListener('hashchange', () => this.handlesActionLink && this.open({ view: 'approvals' }), { signal: this.listenerController.signal });
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    dockHosts.delete(this);
    this.session.notify();
    this.listenerController.abort();
  }

  override willUpdate(changedProperties: PropertyValues): void {
    if (this.caller !== this.session.caller) {
      this.caller = this.session.caller;
      this.isRestored = true;
      const savedState = loadState<DockState>(this.localName);
      this.setDockState(this.handlesActionLink ? { view: 'approvals', agent: savedState?.agent } : savedState);
    } else if (changedProperties.has('dockState')) {
      saveState(this.localName, this.dockState);
    }
    if (this.dockState) void import('../views');
  }

  /** A linked approval opens in the launcher, or else in the palette. */
  private get handlesActionLink(): boolean {
    return Boolean(getLinkedActionId()) && this === ([...dockHosts].find(dockHost => dockHost.shortcuts.l) ?? this);
  }

  protected get dialog(): HTMLDialogElement | null {
    return this.queryShadowRoot('dialog');
  }

  private setDockState(dockState?: DockState): void {
    if (dockState) dockHosts.forEach(dockHost => (dockHost.dockState = undefined));
    this.dockState = dockState;
  }

  protected open(dockState: DockState): void {
    this.dialog?.close();
    this.isRestored = false;
    this.setDockState({ ...this.dockState, ...dockState });
  }

  protected async close(): Promise<void> {
    this.dockState = undefined;
    await this.updateComplete;
    this.queryShadowRoot('button')?.focus();
  }

  protected renderDialogAndDock(label: string, content: unknown): unknown {
    const onClick = ({ target }: Event): unknown => target instanceof HTMLDialogElement && target.close();
    return html`
      <dialog aria-label=${label} @click=${onClick}>${content}</dialog>
      ${this.dockState ? keyed(this.caller, html`
        <ai-dock .dockState=${{ agent: this.agent, ...this.dockState }} .pageContext=${this.pageContext} .shouldFocus=${!this.isRestored}
          @open=${({ detail }: CustomEvent<DockState>) => this.open(detail)} @agents=${this.showDialog} @close=${this.close}></ai-dock>`) : nothing}`;
  }

  static override styles: CSSResultGroup = [ThemedElement.styles, css`
    :host { display: contents; }
    dialog {
      width: min(520px, 100vw - 24px); max-width: none; margin-top: 16vh; padding: 0;
      border: 1px solid var(--line); border-radius: var(--radius); background: var(--surface); color: inherit; box-shadow: var(--shadow);
    }
    dialog::backdrop { background: #0006; }
    .note { display: grid; gap: 12px; justify-items: start; padding: 18px; }
  `];
}
