/** The launcher's strings, and the host's overrides. The other defaults are in `shared/strings.ts`. */
export const strings = {
  assistant: 'Assistant',
  findAgent: 'Find an agent',
  ask: 'Ask',
  askAbout: 'Ask about your data',
  noMatch: 'No agent matches.',
  setUp: 'No model is set up yet. Choose a provider and paste its key in the settings.',
  notSetUp: 'The assistant is not set up yet. Ask an administrator.',
  signIn: 'You are not signed in. Open the sign-in link that you were given.',
  noAgent: 'This assistant is not available to you.',
  unreachable: 'The server cannot be reached. Check your connection and try again.',
  settings: 'Settings',
  agents: 'Agents',
};
