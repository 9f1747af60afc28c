# Apache Kafka's own jars, and kcat as an independent client.
debian kcat
command -v mvn >/dev/null || debian maven default-jre-headless
if [[ ! -x $TOOLS/kafka/bin/kafka-run-class ]]; then
	mkdir -p "$TOOLS/kafka/bin"
	cat >"$TOOLS/kafka/pom.xml" <<-'POM'
		<project>
		<modelVersion>4.0.0</modelVersion>
		<groupId>dev.davit</groupId><artifactId>kafka</artifactId><version>0</version>
		<dependencies>
		<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>4.1.0</version></dependency>
		</dependencies>
		</project>
	POM
	mvn -q -B -f "$TOOLS/kafka/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies -DoutputDirectory=libs
	cat >"$TOOLS/kafka/bin/kafka-run-class" <<-'RUN'
		#!/bin/sh
		exec java -Xmx384m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "$(dirname "$0")/../libs/*" "$@"
	RUN
	chmod +x "$TOOLS/kafka/bin/kafka-run-class"
fi
PATH=$PATH:$TOOLS/kafka/bin
