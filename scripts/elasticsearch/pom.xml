<!-- What ./assemble takes from Maven Central: Elastic's minimal distribution, and ES|QL, which that lacks. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>spangraph</groupId>
  <artifactId>test-elasticsearch</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.elasticsearch.distribution.integ-test-zip</groupId>
      <artifactId>elasticsearch</artifactId>
      <version>${elasticsearch.version}</version>
      <type>zip</type>
    </dependency>
    <dependency>
      <groupId>org.elasticsearch.plugin</groupId>
      <artifactId>x-pack-esql-core</artifactId>
      <version>${elasticsearch.version}</version>
    </dependency>
    <dependency>
      <groupId>org.elasticsearch.plugin</groupId>
      <artifactId>x-pack-esql</artifactId>
      <version>${elasticsearch.version}</version>
      <exclusions>
        <!-- Only geo functions use it, and not every release of it is published. -->
        <exclusion>
          <groupId>org.elasticsearch</groupId>
          <artifactId>elasticsearch-h3</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
