import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement, property, state } from 'lit/decorators.js';
import { live } from 'lit/directives/live.js';
import { repeat } from 'lit/directives/repeat.js';
import { callAdminApi, encodePath } from '../core/api';
import { createSubmitHandler, getInputValue, renderIcon } from '../shared/controls';
import { formatString, strings } from '../shared/strings';
import { SettingsSection } from './section';

/** Ordered from most to least restrictive. */
const POLICIES = ['read-only', 'confirm-required', 'auto-approve'] as const;
type Policy = (typeof POLICIES)[number];
type Sections = Record<string, string>;

export interface ManagedAgent {
  id: string;
  label: string;
  description: string;
  sections?: { name?: string; text: string }[];
  mutationPolicy: { declared: Policy; override?: Policy };
}

interface Version {
  version: number;
  sections: Sections;
  createdAt?: string;
  createdBy?: string;
}

/** Edits a tenant's overrides for one agent: its mutation policy and its prompt additions. */
@customElement('ai-agent-form')
export class AgentForm extends SettingsSection {
  @property({ attribute: false }) agent!: ManagedAgent;
  @state() private prompt?: Version & { history: Version[]; nextCursor?: string };
  @state() private edits: Sections = {};

  private requestPromptOverride(method: string, body?: object, query = ''): Promise<NonNullable<AgentForm['prompt']>> {
    return callAdminApi(encodePath`/agents/${this.agent.id}/prompt-override` + query, method, body);
  }

  private loadPromptHistory(): Promise<void> {
    return this.runOperation(async () => {
      const { history = [], nextCursor } = this.prompt ?? {};
      const page = await this.requestPromptOverride('GET', undefined, nextCursor && encodePath`?before=${nextCursor}`);
      this.prompt = { ...page, history: [...history, ...page.history] };
    });
  }

  private savePrompt(sections: Sections): Promise<void> {
    return this.runOperation(async () => {
      this.prompt = await this.requestPromptOverride('PUT', { sections });
      this.edits = {};
      return strings.saved;
    });
  }

  private savePolicy(mutationPolicy: string): Promise<void> {
    return this.runOperation(async () => {
      const route = encodePath`/agents/${this.agent.id}/mutation-policy`;
      const isDeclaredPolicy = mutationPolicy === this.agent.mutationPolicy.declared;
      this.agent.mutationPolicy = await (isDeclaredPolicy ? callAdminApi(route, 'DELETE') : callAdminApi(route, 'PUT', { mutationPolicy })) as ManagedAgent['mutationPolicy'];
      return strings.saved;
    });
  }

  override render(): TemplateResult {
    const { label, description, mutationPolicy: { declared, override = declared } } = this.agent;
    return html`
      <details class="panel" @toggle=${() => this.prompt ?? this.loadPromptHistory()}>
        <summary class="padded">${renderIcon('more')}<span class="grow"><b>${label}</b><br><span class="muted">${description}</span></span></summary>
        <div class="padded stack body" aria-busy=${this.isBusy}>
          <label for="policy">${strings.policy}</label>
          <select id="policy" class="field" @change=${(event: Event) => this.savePolicy(getInputValue(event))}>
            ${POLICIES.slice(0, POLICIES.indexOf(declared) + 1).map(policy => html`
              <option value=${policy} .selected=${live(policy === override)}>${strings[policy]}</option>`)}
          </select>
          ${this.prompt ? this.renderSections({ ...this.prompt.sections, ...this.edits }) : nothing}
          ${this.resultNotice}
          ${repeat(this.prompt?.history ?? [], ({ version }) => version, version => this.renderVersion(version))}
          ${this.prompt?.nextCursor ? html`<button @click=${this.loadPromptHistory}>${strings.more}</button>` : nothing}
        </div>
      </details>`;
  }

  private renderSections(additions: Sections): TemplateResult {
    const declaredSections = this.agent.sections ?? [];
    const names = new Set([...declaredSections.flatMap(({ name }) => name ?? []), ...Object.keys(additions), strings.ownSection]);
    return html`
      <form class="stack" @submit=${createSubmitHandler(() => this.savePrompt(additions))}>
        <h3>${strings.prompt} ${this.prompt?.version ? html`<span class="badge plain">${formatString(strings.version, this.prompt.version)}</span>` : nothing}</h3>
        ${declaredSections.filter(({ name }) => !name).map(({ text }) => html`<pre>${text}</pre>`)}
        ${[...names].map(name => html`
          ${declaredSections.filter(section => section.name === name).map(({ text }) => html`<pre><b>${name}</b><br>${text}</pre>`)}
          <label>${formatString(strings.addTo, name)}
            <textarea class="field" .value=${live(additions[name] ?? '')}
              @input=${(event: Event) => (this.edits = { ...this.edits, [name]: getInputValue(event) })}></textarea>
          </label>`)}
        <p><button class="primary">${strings.save}</button></p>
      </form>`;
  }

  private renderVersion({ version, sections, createdAt = '', createdBy }: Version): TemplateResult {
    return html`
      <details>
        <summary>${renderIcon('more')}${formatString(strings.version, version)}
          <span class="muted small grow truncate">· ${createdBy}, ${new Date(createdAt).toLocaleString()}</span></summary>
        <div class="stack past">
          ${Object.entries(sections).map(([name, text]) => html`<pre><b>${name}</b><br>${text}</pre>`)}
          <p><button @click=${() => this.savePrompt(sections)}>${strings.restore}</button></p>
        </div>
      </details>`;
  }

  static override styles = [SettingsSection.styles, css`
    summary.padded { gap: 10px; padding-block: 12px; }
    .body { border-top: 1px solid var(--line); }
    select { margin-top: -8px; }
    h3, b { font-weight: 600; }
    pre { color: var(--muted); font: inherit; }
    .past { margin: 8px 0 0 20px; }
  `];
}
