site_name: godot-safe-rl
site_description: Train Godot characters that keep to the limits that you set
theme:
  font: false
  features: [navigation.sections, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
# Flat pages keep the relative paths of the pages' <img> tags valid.
use_directory_urls: false
markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that GitHub gives the same headings.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
nav:
  - index.md
  - Tutorial: tutorial.md
  - Concepts: concepts.md
  - How-to guides:
      - your-game.md
      - godot-rl.md
      - csharp.md
      - budgets.md
      - lower-bounds.md
      - presets.md
      - action-filter.md
      - masks-and-memory.md
      - teams.md
      - spawning.md
      - turn-based.md
      - cameras.md
      - curriculum.md
      - audit.md
      - shipping.md
      - compare.md
      - cluster.md
  - Reference:
      - dock.md
      - commands.md
      - nodes.md
      - episodes.md
      - plugin-games.md
      - audit-method.md
      - tensorboard.md
      - runs.md
      - python.md
      - systems.md
      - protocol.md
  - Learners:
      - method.md
      - td3-lagrangian.md
      - ppo-lagrangian.md
      - cpo.md
      - trpo-lagrangian.md
  - Examples:
      - safe-rl-env.md
      - examples.md
      - gridworld.md
      - safety-gymnasium.md
  - Project:
      - benchmarks.md
      - architecture.md
