# The manual as a site. Build it with scripts/site.
site_name: reflir
site_description: A header-only C++20 library for writing compiler IRs
site_dir: build/site
strict: true
use_directory_urls: false
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /source/
watch: [README.md, examples, include, python/reflir]
hooks: [scripts/reference/hooks.py]
extra_css: [site.css]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight, toc.follow]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey, accent: deep orange}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey, accent: deep orange}

markdown_extensions:
  - attr_list
  - md_in_html
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            docstring_style: null
            extensions: [scripts/reference/python_docstrings.py]
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            line_length: 100
            show_if_no_docstring: true
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/language.md
      - tutorials/plugin.md
      - tutorials/backend.md
  - Guides:
      - Your own IR:
          - guides/installing.md
          - guides/declaring-nodes.md
          - guides/dispatch.md
          - guides/reflection.md
          - guides/equality.md
          - guides/rewriting.md
          - guides/scopes.md
          - guides/text.md
          - guides/languages.md
          - guides/rules.md
          - guides/egraph.md
          - guides/ssa.md
          - guides/passes.md
          - guides/lowering.md
          - guides/llvm.md
          - guides/opt.md
          - guides/editor.md
          - guides/saving.md
          - guides/debugging.md
          - guides/python.md
          - guides/plugins.md
          - guides/coming-from-mlir.md
          - guides/coming-from-tvm.md
      - Tensors and models:
          - guides/tensor-ir.md
          - guides/models.md
          - guides/onnx.md
          - guides/onnx-export.md
          - guides/caffe2.md
          - guides/model-passes.md
          - guides/evaluator.md
          - guides/backend.md
  - Reference:
      # The hooks add the generated pages to these two.
      - C++ API: [Headers: reference/cpp.md]
      - Python API: [Modules: reference/python.md]
      - Formats and behaviour:
          - reference/command-line.md
          - reference/operators.md
          - reference/text-format.md
          - reference/file-formats.md
          - reference/errors.md
          - reference/threads.md
          - reference/limits.md
          - reference/platforms.md
          - reference/benchmarks.md
  - Design:
      - design/scope.md
      - design/architecture.md
      - design/contributing.md
