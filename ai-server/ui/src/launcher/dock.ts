import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement, property, state } from 'lit/decorators.js';
import { actions } from '../actions/store';
import { getLinkedActionId } from '../core/action-link';
import { ThemedElement } from '../core/element';
import { loadState, saveState } from '../core/session-storage';
import { controlStyles, renderIcon, renderIconButton } from '../shared/controls';
import { strings } from '../shared/strings';
import type { DockState } from './dock-host';

const MIN_WIDTH_PX = 340;
const getMaxWidth = (): number => Math.max(MIN_WIDTH_PX, innerWidth - 80);

/** The side panel. It sets `--ai-dock-width` on the root element, so that a host can reserve space for it. */
@customElement('ai-dock')
export class Dock extends ThemedElement {
  @property({ attribute: false }) dockState!: DockState;
  @property({ attribute: false }) pageContext: unknown;
  @property({ attribute: false }) shouldFocus = false;
  @state() private width = loadState<number>('width') ?? 440;
  /** A dock can be disconnected after its replacement has rendered, and must then keep the CSS variable. */
  private static activeDock?: Dock;
  private actions = actions.bindHost(this);

  override firstUpdated(): void {
    this.actions.loadPending().catch(() => {});
    if (this.shouldFocus) this.queryShadowRoot('aside')?.focus();
  }

  override updated(): void {
    if (!this.isConnected) return;
    Dock.activeDock = this;
    document.documentElement.style.setProperty('--ai-dock-width', `${this.width}px`);
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    if (Dock.activeDock === this) document.documentElement.style.removeProperty('--ai-dock-width');
  }

  private resize(width: number): void {
    this.width = Math.round(Math.min(Math.max(width, MIN_WIDTH_PX), getMaxWidth()));
    saveState('width', this.width);
  }

  /** Clears an action link from the URL, because a reload would otherwise reopen that approval. */
  private navigate(type: 'open' | 'close', destination?: DockState): void {
    if (getLinkedActionId()) history.replaceState(history.state, '', location.pathname + location.search);
    this.emitEvent(type, destination);
  }

  override render(): TemplateResult {
    const { view } = this.dockState;
    const agent = this.session.agents.find(({ id }) => id === this.dockState.agent) ?? this.session.agents[0];
    const pendingCount = this.actions.pending.length;
    // Closing the dock would discard the form's input.
    const isInForm = (event: Event): boolean => event.composedPath().some(target => target instanceof HTMLFormElement);
    const onKeyDown = (event: KeyboardEvent): unknown =>
      event.key === 'Escape' && !event.defaultPrevented && !event.isComposing && !isInForm(event) && this.navigate('close');
    return html`
      <aside aria-label=${strings.assistant} tabindex="-1" @keydown=${onKeyDown}>
        ${this.renderResizeHandle()}
        <div class="row head">
          ${view === 'chat'
            ? html`
              <button class="agent" aria-haspopup="dialog" @click=${() => this.emitEvent('agents')}><span class="truncate">${agent?.label}</span>${renderIcon('switch')}</button>`
            : html`${renderIconButton('back', strings.chat, () => this.navigate('open', { view: 'chat' }))}<h2>${strings[view]}</h2>`}
          <span class="grow"></span>
          <span class="inbox" ?hidden=${view !== 'chat'}>
            ${renderIconButton('inbox', strings.approvals, () => this.emitEvent('open', { view: 'approvals' }))}
            ${pendingCount ? html`<span class="count">${pendingCount}</span>` : nothing}
          </span>
          ${renderIconButton('close', strings.close, () => this.navigate('close'))}
        </div>
        ${view === 'chat'
          ? html`<ai-chat .agent=${agent?.id ?? ''} .pageContext=${this.pageContext} ?autofocus=${this.shouldFocus}></ai-chat>`
          : html`<div class="body">${view === 'approvals' ? html`<ai-approvals></ai-approvals>` : html`<ai-settings></ai-settings>`}</div>`}
      </aside>`;
  }

  private renderResizeHandle(): TemplateResult {
    const onPointerDown = (event: PointerEvent): void => {
      event.preventDefault();
      (event.target as Element).setPointerCapture(event.pointerId);
    };
    const onPointerMove = (event: PointerEvent): unknown =>
      (event.target as Element).hasPointerCapture(event.pointerId) && this.resize(document.documentElement.clientWidth - event.clientX);
    const onKeyDown = ({ key }: KeyboardEvent): void => this.resize(this.width + ({ ArrowLeft: 24, ArrowRight: -24 }[key] ?? 0));
    return html`
      <div class="handle" role="separator" tabindex="0" aria-orientation="vertical" aria-label=${strings.resize}
        aria-valuenow=${this.width} aria-valuemin=${MIN_WIDTH_PX} aria-valuemax=${getMaxWidth()}
        @pointerdown=${onPointerDown} @pointermove=${onPointerMove} @keydown=${onKeyDown}></div>`;
  }

  static override styles = [controlStyles, css`
    :host { display: contents; }
    aside {
      position: fixed; z-index: var(--ai-z-index, 1000); inset: 0 0 0 auto; display: flex; flex-direction: column;
      width: min(var(--ai-dock-width), 100vw); border-left: 1px solid var(--line); background: var(--surface); animation: enter 0.15s ease-out;
    }
    aside:focus-visible { outline: 0; }
    @keyframes enter { from { translate: 24px; } }
    .handle { position: absolute; z-index: 1; inset: 0 auto 0 -4px; width: 7px; cursor: col-resize; touch-action: none; }
    .handle:hover, .handle:focus-visible { outline: 0; background: color-mix(in srgb, var(--accent) 50%, transparent); }
    .head { gap: 2px; padding: 10px 10px 4px; }
    .agent { min-width: 0; padding-inline: 8px; border: 0; }
    .agent, h2 { font-size: 1.08em; font-weight: 600; }
    .agent svg { color: var(--muted); }
    .inbox { position: relative; display: flex; }
    .count { position: absolute; inset: -2px -2px auto auto; min-width: 15px; border-radius: 9px; background: var(--accent); color: var(--on-accent); font: 600 10px / 15px system-ui; text-align: center; pointer-events: none; }
    ai-chat, .body { flex: 1; height: auto; min-height: 0; }
    .body { padding: 12px 16px; overflow: auto; }
    @media (max-width: 640px) { aside { width: 100vw; border: 0; } .handle { display: none; } }
  `];
}
