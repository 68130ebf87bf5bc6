import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement, state } from 'lit/decorators.js';
import { repeat } from 'lit/directives/repeat.js';
import { getErrorMessage } from '../core/api';
import { ThemedElement } from '../core/element';
import { getLinkedActionId } from '../core/action-link';
import { controlStyles, renderError } from '../shared/controls';
import { strings } from '../shared/strings';
import './approval';
import { actions } from './store';

/** The server sends no event for a new proposal. */
const POLL_MS = 5000;

/** The user's pending actions from every conversation and client. */
@customElement('ai-inbox')
export class Inbox extends ThemedElement {
  @state() private errorMessage?: string;
  @state() private isLoaded = false;
  private actions = actions.bindHost(this);
  /** Decided cards stay and new ones are appended, so that no card moves under the pointer. */
  private visibleActionIds: string[] = [];
  private pollTimer?: number;

  private refreshActions = async (): Promise<void> => {
    if (document.hidden) return;
    const linkedActionId = getLinkedActionId();
    try {
      await this.actions.loadPending();
      if (linkedActionId && !this.actions.getLatestRevision(linkedActionId)) await this.actions.load(linkedActionId);
      this.errorMessage = undefined;
    } catch (error) {
      this.errorMessage = getErrorMessage(error);
    }
    this.isLoaded = true;
    this.requestUpdate();
  };

  override connectedCallback(): void {
    super.connectedCallback();
    this.pollTimer = setInterval(this.refreshActions, POLL_MS);
    addEventListener('hashchange', this.refreshActions);
    void this.refreshActions();
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    clearInterval(this.pollTimer);
    removeEventListener('hashchange', this.refreshActions);
  }

  override willUpdate(): void {
    const linkedActionId = getLinkedActionId();
    const ids = [...(linkedActionId ? [linkedActionId] : []), ...this.visibleActionIds, ...this.actions.pending.map(({ id }) => id)];
    const idsByRevision = new Map<string, string>();
    for (const id of ids) {
      const revision = this.actions.getLatestRevision(id);
      if (revision && !idsByRevision.has(revision.id)) idsByRevision.set(revision.id, id);
    }
    this.visibleActionIds = [...idsByRevision.values()];
  }

  override render(): TemplateResult {
    return html`
      <div class="stack">
        ${renderError(this.errorMessage)}
        ${repeat(this.visibleActionIds, id => id, id => html`<ai-approval .actionId=${id}></ai-approval>`)}
        ${this.isLoaded && !this.visibleActionIds.length && !this.errorMessage ? html`<p class="muted">${strings.noApprovals}</p>` : nothing}
      </div>`;
  }

  static override styles = [controlStyles, css`p { padding: 40px 0; text-align: center; }`];
}
