import { toolCallDelta, textDelta } from './harness.mjs';
import { browserTest } from './suite.mjs';

const variables = { DATABASE_URL: process.env.DATABASE_URL, AI_SERVER_TOKEN: 'token', AI_BASE_URL: '', AI_MODEL: '' };

browserTest('ai-server’s sign-in link opens its settings, and then a full-page chat', async ({ page, getButton, sendMessage, waitForText, model, checkAccessibility }) => {
  await page.goto('/');
  await waitForText('You are not signed in');
  await page.goto('/sign-in?token=token');
  await waitForText('No model is set up yet');
  await page.getByLabel('Provider').selectOption('compatible');
  await page.getByLabel('Base URL').fill(model.url);
  await page.getByLabel('Model').fill('mock');
  await checkAccessibility('server-settings');
  await getButton('Save').click();
  await waitForText('In use: mock');
  await getButton('Chat').first().click();
  await sendMessage('What is six times seven?', [toolCallDelta('postgres.run_select', { sql: 'SELECT 6 * 7 AS product' })], [textDelta('It is **42**.')]);
  await waitForText('It is 42.');
  await page.getByText('Run select').click();
  await page.getByRole('cell', { name: '42' }).waitFor();
  await checkAccessibility('server-chat');
}, { program: process.env.AI_SERVER, variables, user: null });
