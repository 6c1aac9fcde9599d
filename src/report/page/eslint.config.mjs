import js from '@eslint/js';
import stylistic from '@stylistic/eslint-plugin';
import {defineConfig} from 'eslint/config';
import globals from 'globals';

export default defineConfig({
  files: ['*.js'],
  extends: [js.configs.recommended],
  plugins: {'@stylistic': stylistic},
  languageOptions: {ecmaVersion: 2020, sourceType: 'script', globals: globals.browser},
  rules: {
    '@stylistic/max-len': ['error', 120],
    'eqeqeq': 'error',
    'no-restricted-properties': ['error', {property: 'innerHTML'}, {property: 'insertAdjacentHTML'}],
    'no-shadow': 'error',
    'prefer-const': 'error',
  },
});
