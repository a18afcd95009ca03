name: potdenoise
display_name: potdenoise
categories: ["Image Processing"]
contributions:
  commands:
    - id: potdenoise.widget
      title: Denoise a layer
      python_name: potdenoise.napari.widget:DenoiseWidget
  widgets:
    - command: potdenoise.widget
      display_name: Denoise
