// The public elements, which load their views on demand. They work in any framework, and inside another shadow root.
import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement } from 'lit/decorators/custom-element.js';
import { property } from 'lit/decorators/property.js';
import { keyed } from 'lit/directives/keyed.js';
import { ThemedElement } from '../core/element';
import { strings } from '../core/strings';

export abstract class LazyElement extends ThemedElement {
  static override styles = [ThemedElement.styles, css`p { padding: 24px; } .fill { height: 100%; }`];
  protected abstract renderView(): TemplateResult;
  private isLoaded = false;
  private hasFailed = false;

  override connectedCallback(): void {
    super.connectedCallback();
    import('../views').then(() => (this.isLoaded = true), () => (this.hasFailed = true)).then(() => this.requestUpdate());
  }

  override render(): unknown {
    const { caller } = this.session;
    if (caller && this.isLoaded) return keyed(caller, this.renderView());
    const statusText = this.hasFailed ? strings.unreachable : caller === '' && strings.signIn;
    return statusText ? html`<p class="muted" role="status">${statusText}</p>` : nothing;
  }
}

/** Parses a string as JSON, as passed by an attribute or a framework. Any other value, or invalid JSON, is returned unchanged. */
export function parsePageContext(input: unknown): unknown {
  try {
    return typeof input === 'string' ? JSON.parse(input || 'null') : input;
  } catch {
    return input;
  }
}

@customElement('ai-chat')
export class Chat extends LazyElement {
  static override styles = [...LazyElement.styles, css`:host { height: 600px; }`];
  @property() agent = '';
  @property({ attribute: 'page-context' }) pageContext: unknown;
  @property({ type: Boolean }) override autofocus = false;

  protected renderView(): TemplateResult {
    const agent = this.session.agents.find(({ id }) => !this.agent || id === this.agent);
    if (!agent) return html`<p class="muted">${strings.noAgent}</p>`;
    const context = parsePageContext(this.pageContext);
    const view = html`<ai-chat-view class="fill" .agent=${agent} .pageContext=${context} .shouldFocus=${this.autofocus}></ai-chat-view>`;
    return html`${keyed(agent.id, view)}`;
  }
}

@customElement('ai-approvals')
export class Approvals extends LazyElement {
  protected renderView = (): TemplateResult => html`<ai-inbox></ai-inbox>`;
}

@customElement('ai-settings')
export class Settings extends LazyElement {
  protected renderView = (): TemplateResult => html`<ai-settings-view></ai-settings-view>`;
}

@customElement('ai-page')
export class Page extends LazyElement {
  @property() agent = '';
  protected renderView = (): TemplateResult => html`<ai-page-view .agent=${this.agent}></ai-page-view>`;
}
