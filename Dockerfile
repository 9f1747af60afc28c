# The image that deploy/davit-serve.yaml runs. Build it in a directory that holds
# a static davit for Linux, such as an unpacked release archive:
#   docker build -t localhost/davit:dev .
FROM scratch
COPY davit /davit
USER 65532:65532
ENTRYPOINT ["/davit"]
CMD ["serve"]
