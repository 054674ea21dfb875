# Everything that attnlaws needs, with the CPU build of torch:
#   conda env create --file envs/environment.yaml && conda activate attnlaws
#   pip install --no-deps .
name: attnlaws
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu>=2.6
  - numpy>=2.0
  - scipy>=1.15
  - netcdf4>=1.7
  - xarray>=2025.1
  - matplotlib-base>=3.9
  - pillow>=10
  - pydantic>=2.10
  - pyyaml>=6.0
  - charset-normalizer>=3.4
  - pygments>=2.18
  - click>=8.2
  - tqdm>=4.66
  - jinja2>=3.1
  - openpyxl>=3.1
  - pip
  - pip: # conda-forge lacks these, or recent versions of them.
      - clevercsv>=0.8
      - huggingface-hub>=1.0
      - ml-dtypes>=0.5
      - safetensors>=0.5
      - mlflow==3.18.2
      - snakemake==9.27.2
      - snakemake-executor-plugin-slurm==2.8.0
