# docker build -t ptanoise .
# docker run --network host -v ptanoise-runs:/runs -v /path/to/pulsars:/data:ro ptanoise --data /data
#
# With its token the dashboard listens on loopback only, so the container shares the host's network.
# For a shared server, see compose.yaml.
FROM mambaorg/micromamba:2.9.0

USER root
RUN mkdir /runs /keys && chown "$MAMBA_USER" /runs /keys
USER $MAMBA_USER

COPY --chown=$MAMBA_USER:$MAMBA_USER . /home/$MAMBA_USER/ptanoise
WORKDIR /home/$MAMBA_USER/ptanoise
RUN micromamba install --yes --name base --file environment.yml && micromamba clean --all --yes

VOLUME /runs
ENTRYPOINT ["/usr/local/bin/_entrypoint.sh", "ptanoise", "serve", "--no-browser", "--home", "/runs"]
