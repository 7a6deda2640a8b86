DIST ?= dist

.PHONY: dist dist-source test-install

dist: dist-source wheel ## Pack the committed source and the Python wheel into dist/

dist-source:
	mkdir -p "$(DIST)"
	git archive --prefix=xlacall/ --output="$(DIST)/xlacall.tar.gz" HEAD

test-install: plugin ## Install from an archive and from a git URL, outside the checkout, and run the result
	$(GO) test -vet=off -count=1 -timeout 30m -tags install ./tests/install
