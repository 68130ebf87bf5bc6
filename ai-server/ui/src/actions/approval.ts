import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement, property, state } from 'lit/decorators.js';
import '../cards/card';
import { clock, getErrorMessage } from '../core/api';
import { ThemedElement } from '../core/element';
import { buildActionLink } from '../core/action-link';
import type { Action } from '../core/types';
import { controlStyles, createSubmitHandler, renderError, renderIcon } from '../shared/controls';
import { formatString, strings } from '../shared/strings';
import { diffStyles, renderDiff } from './diff';
import { parseInputForm, renderInputFields } from './input-form';
import { actions, isUnresolved } from './store';

const COLLAPSED_RECORD_COUNT = 3;
/** A new or revised card cannot be confirmed for this long, because a click or key may have been meant for the previous one. */
const CONFIRM_DELAY_MS = 500;

interface StatusDisplay {
  badge: string;
  /** The CSS class that sets the color. */
  tone: 'open' | 'good' | 'plain' | 'warn' | 'bad';
  advice?: string;
}

function describeStatus({ status, error, reason }: Action): StatusDisplay {
  switch (status) {
    case 'pending':
    case 'executing':
      return { badge: strings[status], tone: 'open' };
    case 'confirmed':
      return { badge: strings.confirmed, tone: 'good' };
    case 'cancelled':
      return { badge: strings.cancelled, tone: 'plain', advice: reason === 'superseded' ? strings.supersededAdvice : strings.cancelledAdvice };
    case 'expired':
      return { badge: strings.expired, tone: 'plain', advice: strings.expiredAdvice };
    case 'failed': {
      const { code = 'tool_failed', message = '' } = error ?? {};
      const isStale = code === 'stale_version' || code === 'schema_drift';
      return { badge: strings[code], tone: code === 'tool_failed' ? 'bad' : 'warn', advice: isStale ? `${message} ${strings.staleAdvice}` : message };
    }
  }
}

@customElement('ai-approval')
export class Approval extends ThemedElement {
  @property() actionId = '';
  @state() private pendingDecision?: 'confirm' | 'cancel' | 'revise';
  @state() private isEditing = false;
  @state() private isExpanded = false;
  @state() private errorMessage?: string;
  /** The id of the action that has been displayed for `CONFIRM_DELAY_MS`. */
  @state() private confirmableActionId?: string;
  private actions = actions.bindHost(this);
  private countdownTimer?: number;
  private delayedActionId?: string;

  get action(): Action | undefined {
    return this.actions.getLatestRevision(this.actionId);
  }

  private get secondsLeft(): number {
    return Math.max(0, Math.round((Date.parse(this.action?.expiresAt ?? '') - Date.now() - clock.skewMs) / 1000));
  }

  override updated(): void {
    const { action } = this;
    clearTimeout(this.countdownTimer);
    if (action?.status === 'pending' && action.id !== this.delayedActionId) {
      this.delayedActionId = action.id;
      setTimeout(() => (this.confirmableActionId = action.id), CONFIRM_DELAY_MS);
    }
    if (!action || !isUnresolved(action) || !this.isConnected) return;
    const needsReload = action.status === 'executing' || this.secondsLeft === 0;
    this.countdownTimer = setTimeout(async () => {
      if (needsReload) await this.actions.reload(action.id);
      this.requestUpdate();
    }, 1000);
  }

  private async submitDecision(decision: NonNullable<Approval['pendingDecision']>, buildBody: () => object = () => ({})): Promise<void> {
    const { action } = this;
    if (action?.status !== 'pending' || this.pendingDecision || (decision === 'confirm' && this.confirmableActionId !== action.id)) return;
    // The buttons are about to be removed, which would drop the focus.
    if (this.shadowRoot?.activeElement) this.queryShadowRoot('section')?.focus({ preventScroll: true });
    this.pendingDecision = decision;
    this.errorMessage = undefined;
    try {
      await this.actions.decide(action.id, decision, buildBody());
      this.isEditing = false;
    } catch (error) {
      // The status badge already reports a failed or expired action.
      const status = this.action?.status;
      if (status !== 'failed' && status !== 'expired') this.errorMessage = getErrorMessage(error);
    }
    this.pendingDecision = undefined;
  }

  /** Enter without a modifier is left to the focused button. */
  onKeyDown(event: KeyboardEvent): void {
    const isConfirmShortcut = event.key === 'Enter' && (event.metaKey || event.ctrlKey);
    if (this.action?.status !== 'pending' || event.defaultPrevented || event.isComposing || !(isConfirmShortcut || event.key === 'Escape')) return;
    event.preventDefault();
    if (event.repeat) return;
    if (!this.isEditing) {
      void this.submitDecision(isConfirmShortcut ? 'confirm' : 'cancel');
    } else if (isConfirmShortcut) {
      this.queryShadowRoot<HTMLFormElement>('form')?.requestSubmit();
    } else {
      void this.setEditing(false);
    }
  }

  private async setEditing(isEditing: boolean): Promise<void> {
    this.isEditing = isEditing;
    this.errorMessage = undefined;
    await this.updateComplete;
    this.queryShadowRoot(isEditing ? '.field' : 'section')?.focus();
  }

  override render(): unknown {
    const { action } = this;
    if (!action) return nothing;
    const { summary, records } = action.preview;
    const isPending = action.status === 'pending';
    const { badge, tone, advice } = describeStatus(isPending && this.pendingDecision === 'confirm' ? { ...action, status: 'executing' } : action);
    const isCollapsed = !this.isExpanded && records.length > COLLAPSED_RECORD_COUNT + 1;
    const timeLeft = `${Math.floor(this.secondsLeft / 60)}:${String(this.secondsLeft % 60).padStart(2, '0')}`;
    return html`
      <section class="panel stack ${action.status} ${action.destructive ? 'destructive' : ''}" role="group" aria-labelledby="summary"
        tabindex="-1" @keydown=${this.onKeyDown}>
        <div>
          <div class="row">
            <span class="badge ${tone}" role="status">${badge}</span>
            <span class="grow"></span>
            ${isPending ? html`
              <span class="muted small" role="timer">${formatString(strings.timeLeft, timeLeft)}</span>
              <a class="link" href=${buildActionLink(action.id)} aria-label=${strings.link} title=${strings.link}>${renderIcon('link')}</a>` : nothing}
          </div>
          <p id="summary">${summary}</p>
        </div>
        ${(isCollapsed ? records.slice(0, COLLAPSED_RECORD_COUNT) : records).map(renderDiff)}
        ${isCollapsed ? html`<button @click=${() => (this.isExpanded = true)}>${formatString(strings.allRecords, records.length)}</button>` : nothing}
        ${isPending && action.destructive ? html`<div class="notice bad">${renderIcon('warning')}${strings.destructive}</div>` : nothing}
        ${advice ? html`<p class=${tone === 'plain' ? 'muted' : `notice ${tone}`} role=${tone === 'plain' ? nothing : 'alert'}>${advice}</p>` : nothing}
        ${renderError(this.errorMessage)}
        ${isPending ? (this.isEditing ? this.renderForm(action) : this.renderButtons()) : nothing}
        ${action.cards?.map(card => html`<ai-card .card=${card}></ai-card>`)}
      </section>`;
  }

  private renderButtons(): TemplateResult {
    // The second click of a double click was meant for the element that was here before.
    const decideOnFirstClick = (decision: 'confirm' | 'cancel') => ({ detail }: MouseEvent): unknown => detail < 2 && this.submitDecision(decision);
    return html`
      <fieldset class="row" ?disabled=${Boolean(this.pendingDecision)}>
        <button class="primary confirm" aria-keyshortcuts="Control+Enter Meta+Enter" ?disabled=${this.confirmableActionId !== this.action?.id}
          @click=${decideOnFirstClick('confirm')}>${strings.confirm}</button>
        <button aria-keyshortcuts="Escape" @click=${decideOnFirstClick('cancel')}>${strings.cancel}</button>
        <span class="grow"></span>
        <button class="quiet" @click=${() => this.setEditing(true)}>${renderIcon('edit')}${strings.edit}</button>
      </fieldset>`;
  }

  private renderForm({ input }: Action): TemplateResult {
    return html`
      <form class="stack" @submit=${createSubmitHandler(fields => this.submitDecision('revise', () => ({ input: parseInputForm(input, fields) })))}>
        ${renderInputFields(input)}
        <fieldset class="row" ?disabled=${Boolean(this.pendingDecision)}>
          <button class="primary">${strings.preview}</button>
          <button type="button" @click=${() => this.setEditing(false)}>${strings.close}</button>
        </fieldset>
      </form>`;
  }

  static override styles = [controlStyles, diffStyles, css`
    section { padding: 14px; }
    section:focus-visible { outline-width: 1px; }
    .pending { border-color: color-mix(in srgb, var(--accent) 55%, var(--line)); box-shadow: 0 2px 12px #00000012; }
    .pending.destructive { border-color: color-mix(in srgb, var(--bad) 55%, var(--line)); }
    .confirm { transition: opacity 0.15s; }
    .destructive .confirm { background: var(--bad); }
    #summary { margin-top: 8px; font-size: 1.08em; font-weight: 600; overflow-wrap: anywhere; }
    [role='timer'] { font-variant-numeric: tabular-nums; }
    .link { display: flex; padding: 4px; color: var(--muted); }
    fieldset { min-width: 0; margin: 0; padding: 0; border: 0; }
    .quiet { border-color: transparent; color: var(--muted); }
    .cancelled ins, .expired ins, .failed ins { background: var(--raised); color: var(--muted); }
  `];
}
